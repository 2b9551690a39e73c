"""What the regressor and the classifier share."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.exceptions import DataConversionWarning

from . import _native, _partitions
from ._columns import FLOAT, Array, as_array, column
from ._errors import InputError, SettingError, warn
from ._estimator import Estimator, Names
from ._interrupts import interruptible
from ._model import Model, as_vector, is_vector
from ._report import Report
from ._tables import (
    Columns,
    Data,
    Path,
    Placeholders,
    Table,
    columns_of,
    given_names,
    is_lazy,
    is_path,
    listed,
    numbered,
    read_table,
)

#: The most rows that `sample_weight` may add by repeats.
_MOST_REPEATS = 10_000_000
_READING_OPTIONS = ("delimiter", "decimal", "header", "sheet", "encoding", "na", "pad_rows")


@dataclass(kw_only=True, eq=False, repr=False)
class TableEstimator(Estimator):
    """Reads a table and its target, and keeps the models of one equation."""

    target: str | None = None
    features: Names | None = None
    feature_names: Names | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: int | str | None = None
    sheet: int | str | None = None
    encoding: str | None = None
    na: Placeholders | None = None
    pad_rows: bool = False
    stream: str = "auto"

    def _fit(self, parameters: dict[str, Any], X: Data, y: Any, sample_weight: Any) -> Self:
        if sample_weight is None and self.target is self.feature_names is None and _are_plain(X, y):
            names = [*numbered("x", X.shape[1])]
            fitted = interruptible(_native.fit_table, parameters, "y", [(names, X), ("y", y)])
            return self._keep(fitted, names, is_named=False)
        target = y if isinstance(y, str) else self.target
        values = None if isinstance(y, str) else y
        if values is None and target is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None; "
                "give its values, or the name of its column"
            )
        if type(X) is not np.ndarray:
            if is_lazy(X):
                fitted, names, is_named = self._fit_partitions(
                    parameters, X, target, values, sample_weight
                )
                return self._keep(fitted, names, is_named=is_named)
            if is_path(X) and target is not None and values is None and sample_weight is None:
                names = []
                fitted = interruptible(_native.fit_file, parameters, target, X, names)
                return self._keep(fitted, _without(names, target), is_named=True)
        columns, names, target = self._with_target(self._read(X), target, values)
        if columns.rows == 1:
            raise InputError("the data has 1 sample, and a fit needs at least 2")
        if sample_weight is not None:
            parameters = parameters | self._weigh(columns, sample_weight)
        fitted = interruptible(_native.fit_table, parameters, target, columns.blocks)
        return self._keep(fitted, names, is_named=columns.is_named)

    @property
    def report_(self) -> Report:
        """All that the fit found."""
        return next(iter(self._fitted.reports.values()))

    @property
    def model_(self) -> Model:
        """The best model."""
        return self.report_.best

    @property
    def models_(self) -> list[Model]:
        """Every model kept, by size and then by rank."""
        return self.report_.models

    @property
    def terms_(self) -> list[str]:
        """The best model's terms. The constant is `"1"`."""
        return list(self.model_.terms)

    @property
    def coef_(self) -> Array:
        """One coefficient for each of `terms_`."""
        return self.model_.coefficients

    def to_sympy(self) -> Any:
        """The best model's right side. It needs SymPy."""
        return self.model_.to_sympy()

    def save_report(self, path: Path, X: Data, y: Any = None, *, test: Any = None) -> None:
        """Writes the HTML page, with plots of the fitted data. `test` is a table, or `(X, y)`."""
        self._save_page(path, self._columns, (X, y), test)

    @property
    def _best(self) -> Model:
        return self.model_

    def _read(self, X: Data) -> Data:
        options = {key: getattr(self, key) for key in _READING_OPTIONS}
        return read_table(X, **options) if is_path(X) else X

    def _columns(self, X: Data, y: Any = None) -> Columns:
        return self.model_._columns(self._read(X), y, type(self).__name__)

    def _with_target(self, X: Data, target: str | None, y: Any) -> tuple[Columns, list[str], str]:
        """All columns, the names of those but the target, and the target's."""
        wanted = listed(self.feature_names)
        columns = columns_of(X, wanted, owner="feature_names")
        given_names("feature_names", wanted, columns)
        names = columns.names
        if y is None:
            assert target is not None
            return columns, _without(names, target), target
        if target and f"({(own := getattr(y, 'name', None))})" in target:
            advice = (
                f"to fit that expression of {own!r}, pass it as y beside a table with the column"
            )
            warn([("unused-option", f"target {target!r} only names the values of y; {advice}")])
        target = target or _name_of(y, columns)
        columns.add(target, y if is_vector(y) else _flattened(y))
        return columns, names, target

    def _weigh(self, columns: Columns, sample_weight: Any) -> dict[str, Any]:
        """Brings the weights into `columns`, and returns the parameters that say how."""
        if self.weights is not None:
            raise SettingError("weights: sample_weight is given too", "weights")
        name = columns.free_name("sample_weight")
        if np.isscalar(sample_weight):
            sample_weight = np.full(columns.rows, sample_weight)
        weights = column(name, sample_weight)[1]
        if len(weights) and not weights.any():
            raise InputError("every sample_weight is zero")
        is_whole = weights.dtype.kind == "f" and bool(np.all((weights >= 0) & (weights % 1 == 0)))
        if not is_whole or len(weights) != columns.rows:
            columns.add(name, sample_weight)
            return {"weights": name}
        advice = "if they are precisions, put them in a column and name it by weights="
        if columns.has_file or weights.sum() > columns.rows + _MOST_REPEATS:
            raise InputError(
                "whole numbers in sample_weight count as repeats of rows, which is not done for "
                f"a file or beyond {_MOST_REPEATS:,} more rows; {advice}"
            )
        grouping = {}
        if weights.max(initial=0) > 1:
            warn([(None, f"whole numbers in sample_weight count as repeats of rows; {advice}")])
            # The copies of a row must not predict each other.
            is_held_out = self.criterion == "cv" or self.calibration
            if is_held_out and self.split_by is None and self.split != "contiguous":
                columns.add(name, np.arange(columns.rows))
                grouping = {"split_by": name}
        columns.repeat(weights.astype(np.intp))
        return grouping

    def _fit_partitions(
        self, parameters: dict[str, Any], X: Any, target: str | None, values: Any, weights: Any
    ) -> tuple["_native._Fitted", list[str], bool]:
        """With the columns' names, and whether the data brought them."""
        if weights is not None or not (values is None or is_lazy(values)):
            raise InputError(
                "beside Dask data, y must be Dask's too or the name of a column, and weights "
                "must be a column that weights= names"
            )
        parts = _partitions.Partitions(X, values, self.executor)
        first_X, first_y = parts.first_rows()
        first, names, target = self._with_target(first_X, target, first_y)
        return parts.fit(parameters, first, names, target), names, first.is_named


def _are_plain(X: Any, y: Any) -> bool:
    """Whether both need no conversion, whose mere steps would add a twentieth to a quick fit."""
    return (
        type(X) is type(y) is np.ndarray
        and X.dtype is y.dtype is FLOAT
        and X.ndim == 2
        and y.shape == X.shape[:1]
        and len(y) > 1
        and X.size > 0
        and X.flags.aligned
        and y.flags.aligned
    )


def _without(names: list[str], target: str) -> list[str]:
    """The engine finds a target in another letter case too."""
    if target in names:
        return [name for name in names if name != target]
    return [name for name in names if name.lower() != target.lower()]


def _name_of(values: Any, columns: Columns) -> str:
    """A series keeps the name of a column that it was computed from, which is then of no use."""
    if len(labels := list(getattr(values, "columns", ()))) == 1:
        name = labels[0]
    else:
        name = getattr(values, "name", None)
    is_usable = isinstance(name, str) and name and name not in columns.names
    return str(name) if is_usable else columns.free_name("y")


def _flattened(values: Any) -> Any:
    if isinstance(values, Table):
        raise InputError("y is a table; give one of its columns")
    array = as_array(values, "y")
    if array.shape[1:] == (1,):
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. It counts as a vector.",
            DataConversionWarning,
            stacklevel=4,
        )
    return as_vector(array)
