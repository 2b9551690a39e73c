"""The parameters and methods that all estimators share."""

import concurrent.futures
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from . import _native
from ._cluster import with_executor
from ._errors import InputError, SettingError, warn
from ._exports import Exportable
from ._report import Found
from ._tables import Columns, Path

Names: TypeAlias = str | Sequence[str]

_PICKLE_FORMAT = 1


@dataclass(frozen=True)
class Progress:
    """How far a long stage of a fit has come."""

    stage: str
    #: The size of the models being searched.
    size: int | None
    fraction: float
    #: Rows, subsets, forms or searches a second.
    rate: float
    seconds_left: float
    #: During a discovery, the right side of the best law so far.
    best: str | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator):
    """Each parameter is the command line's option of that name."""

    ignore: Names = ()
    categorical: Names = ()
    where: Names = ()
    weights: str | None = None
    sigma: str | float | None = None
    loss: str = "squared"
    errors: str | None = None
    missing: str = "drop"

    formula: str | None = None
    per: str | None = None
    shared: Names = ()
    unit: Mapping[str, str] | str | None = None
    dimensionless: bool = False

    discover: bool = False
    effort: float = 1.0

    degree: int = 2
    interactions: int | None = None
    functions: Names = ()
    ratios: bool = False
    term: Names = ()
    param: Mapping[str, tuple[float, float] | tuple[float, float, str]] | None = None
    expand: int = 0
    screen: str | None = None
    intercept: str = "auto"

    strategy: str = "auto"
    prove: str = "auto"
    min_terms: int = 1
    max_terms: int | None = None
    top: int = 1
    pick: int | None = None
    criterion: str = "ebic"
    ridge: float = 0.0
    aols_picks: int = 1
    aols_threshold: float = 1e-9
    seed: int = 0
    time_limit: float | None = None

    force: Names = ()
    forbid: Names = ()
    positive: Names = ()
    negative: Names = ()
    bound: Mapping[str, tuple[float | None, float | None]] | None = None
    fix: Mapping[str, float] | None = None
    together: Sequence[str] | Sequence[Sequence[str]] = ()
    at_most: Mapping[tuple[str, ...], int] | None = None
    hierarchy: bool = False
    max_complexity: int | None = None
    increasing: Names = ()
    decreasing: Names = ()
    response: tuple[float | None, float | None] | None = None

    folds: int | None = None
    split: str = "auto"
    split_by: str | None = None
    bootstrap: int = 0
    calibration: float = 0.0

    device: str = "auto"
    precision: str = "auto"
    threads: int | None = None
    explain: bool = False
    learn: bool = False
    executor: concurrent.futures.Executor | Any = None
    workers: int | None = None
    progress: Callable[[Progress], object] | None = None

    @property
    def equation_(self) -> str:
        """The best equation with every digit, or one a line."""
        return "\n".join(report.best.equation for report in self._fitted.reports.values())

    def summary(self, level: float | None = None) -> str:
        """What the command line prints. With a `level`, it shows the coefficients' intervals."""
        return self._fitted.native.text(None, level)

    def save(self, path: Path) -> None:
        """Writes the best model as the command line's model file."""
        self._best.save(path)

    def export(
        self, format: str = "text", *, digits: int | None = None, name: str | None = None
    ) -> str:
        """The best model, as `Model.export` writes it."""
        return self._best.export(format, digits=digits, name=name)

    def to_latex(self) -> str:
        """The best model for LaTeX's math mode."""
        return self._best.to_latex()

    @property
    def _best(self) -> Exportable:
        return self._fitted.system

    @property
    def _fitted(self) -> Found:
        if "_found" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._found

    def _parameters(self) -> dict[str, Any]:
        """What the native module reads. It also forgets an earlier fit, lest a failed one pass."""
        parameters = self.__dict__
        for name in ("_found", "n_features_in_", "feature_names_in_"):
            parameters.pop(name, None)
        if (callback := self.progress) is not None:
            if not callable(callback):
                raise SettingError(f"progress: expected a function, not {callback!r}", "progress")
            parameters = parameters | {"progress": lambda *state: callback(Progress(*state))}
        return parameters if self.executor is None else with_executor(parameters)

    def _keep(
        self,
        fitted: "_native._Fitted",
        names: list[str],
        *,
        is_named: bool,
        inputs: list[str] | None = None,
    ) -> Self:
        """Warns on behalf of the caller of `fit`. After Ctrl-C, it keeps the models and raises."""
        report, raised = fitted
        self._found = Found(report, names if inputs is None else inputs)
        self.n_features_in_ = len(names)
        if is_named:
            self.feature_names_in_ = np.array(names, dtype=object)
        warn(report.warnings())
        if raised is not None:
            raise raised
        return self

    def _save_page(
        self, path: Path, read: Callable[..., Columns], data: tuple[Any, ...], test: Any
    ) -> None:
        arguments = test if isinstance(test, tuple) else (test,)
        held = None if test is None else read(*arguments).blocks
        self._fitted.native.save_page(path, read(*data).blocks, held)

    def __sklearn_is_fitted__(self) -> bool:
        return "_found" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_clone__(self) -> Self:
        # An executor cannot be copied, and a callback should report to its owner.
        shared = {"executor": self.executor, "progress": self.progress}
        copied = {name: value for name, value in self.get_params().items() if name not in shared}
        other = type(self)(**{name: clone(value, safe=False) for name, value in copied.items()})
        other.__dict__.update(shared)
        if "_metadata_request" in self.__dict__:
            other._metadata_request = clone(self._metadata_request, safe=False)
        return other

    def __getstate__(self) -> dict[str, Any]:
        state = self.__dict__ | {"executor": None, "progress": None, "_format": _PICKLE_FORMAT}
        if "_found" in state:
            state["_found"] = self._found.__getstate__()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if (version := state.pop("_format", None)) != _PICKLE_FORMAT:
            raise InputError(
                f"the pickle has format {version}; this version reads {_PICKLE_FORMAT}"
            )
        if "_found" in state:
            found = Found.__new__(Found)
            found.__setstate__(state["_found"])
            state["_found"] = found
        # A parameter that is newer than the pickle gets its default.
        self.__dict__.update({field.name: field.default for field in fields(self)} | state)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        if self.__sklearn_is_fitted__():
            bundle["text/html"] = self._repr_html_()
        return bundle

    def _repr_html_(self) -> str:
        if not self.__sklearn_is_fitted__():
            return str(super()._repr_html_())
        return "".join(report._repr_html_() for report in self._found.reports.values())
