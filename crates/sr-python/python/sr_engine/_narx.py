"""The estimator of difference equations."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from . import _native
from ._columns import Array
from ._dynamic import DynamicEstimator, T
from ._errors import InputError
from ._estimator import Names
from ._interrupts import interruptible
from ._report import Report
from ._signals import are_names, join, signals
from ._tables import Columns, Data, Path, given_names, listed

#: 3 stands for 1 to 3. Any others are listed, as in `range(4)`, `[1, 2, 24]` or `[]`.
Lags: TypeAlias = int | Iterable[int]
Limits: TypeAlias = tuple[float | None, float | None]


@dataclass(kw_only=True, eq=False, repr=False)
class NarxRegressor(DynamicEstimator):
    """Finds a difference equation for each output, from its own past and that of the inputs.

    Each parameter is the option of `sr narx` with that name. The inputs of an array are `u`, or
    `u0`, `u1` and so on, unless `inputs` names them; the outputs are `y` likewise, or `target`.
    With several outputs, `terms_`, `coef_`, `models_` and `report_` are dicts by output.
    """

    target: Names | None = None
    ylag: Lags = 2
    xlag: Lags = 2
    lag: Mapping[str, Lags] | None = None
    auto: bool = False
    time: str | None = None
    refine: bool = False
    limits: Limits | Mapping[str, Limits] | None = None
    els: bool = False
    elag: Lags = 2
    els_degree: int | None = None
    els_iterations: int = 20

    def fit(self, X: Data, y: Any = None, *, validate: Any = None) -> Self:
        """`X` holds the inputs, or is None. `y` holds the outputs, or names their columns in `X`.

        `validate`, a table, `(X, y)` or a last share of the rows, chooses the size by the error of a free run.
        """
        parameters = self._parameters()
        columns = signals(X, listed(self.inputs), "u")
        names, is_named = columns.names, columns.is_named
        targets = listed(y if are_names(y) else self.target)
        if y is not None and not are_names(y):
            outputs = signals(y, targets, "y")
            given_names("target", targets, outputs)
            join(columns, outputs)
            targets = outputs.names
        if targets is None:
            raise InputError("NarxRegressor needs y: the outputs, or the names of their columns")
        names = [name for name in names if name not in targets]
        held = None
        if isinstance(validate, float):
            parameters = parameters | {"validate": validate}
        elif validate is not None:
            held_X, held_y = validate if isinstance(validate, tuple) else (validate, None)
            held = signals(held_X, names, "u", names + targets)
            if not are_names(held_y):
                join(held, signals(held_y, targets, "y", names + targets))
        fitted = interruptible(
            _native.fit_narx, parameters, targets, columns.blocks, held.blocks if held else None
        )
        return self._keep(fitted, names, is_named=is_named)

    def predict(self, X: Data, y: Data = None, *, steps_ahead: int = 1) -> Array:
        """Predicts in blocks of `steps_ahead` rows, each from the measured outputs before it."""
        return self.system_.predict(X, y, steps_ahead=steps_ahead)

    def simulate(self, X: Data, y: Data = None) -> Array:
        """Runs freely from the first rows of the outputs, of which `y` needs no others."""
        return self.system_.simulate(X, y)

    def score(self, X: Data, y: Data = None) -> float:
        """R² one step ahead, as a mean over the outputs. The rows that start a run count."""
        return self._r2(self._columns(X, y))

    def save_report(self, path: Path, X: Data, y: Data = None, *, test: Any = None) -> None:
        """Writes the HTML page, with plots of the fitted data. `test` is a table, or `(X, y)`."""
        self._save_page(path, self._columns, (X, y), test)

    def _columns(self, X: Data, y: Data = None) -> Columns:
        return self.system_._columns(X, y, None)

    def _each(self, part: Callable[[Report], T]) -> T | dict[str, T]:
        first, *others = self._fitted.reports.values()
        return super()._each(part) if others else part(first)
