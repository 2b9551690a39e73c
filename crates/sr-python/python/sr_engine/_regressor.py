"""The estimator of one equation."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from . import _partitions
from ._columns import Array
from ._model import Interval
from ._tables import Data, is_lazy
from ._tabular import TableEstimator


@dataclass(kw_only=True, eq=False, repr=False)
class SymbolicRegressor(RegressorMixin, TableEstimator):
    """Finds the few terms of a library that explain `y`, and proves that none fit better.

    Each parameter is the option of `sr fit` with that name. `target` is a column of `X` or an
    expression of its columns, or else names `y`. `feature_names` names the columns of an array,
    which are otherwise `x0`, `x1` and so on. `stream` and the options of `read_table`
    apply where `X` is a file's path.
    """

    def fit(self, X: Data, y: Any = None, sample_weight: Any = None) -> Self:
        """`y` holds the target's values, or names its column in `X`.

        `sample_weight` is w in Σw·e², except that whole numbers count as repeats of rows, as
        everywhere in scikit-learn. A column that `weights` names is never taken so.
        """
        return self._fit(self._parameters(), X, y, sample_weight)

    def predict(self, X: Data) -> Array:
        """One value a row, which is NaN where an input is missing. Dask data gives a lazy result."""
        if is_lazy(X):
            return _partitions.predict(self.model_, X)  # type: ignore[no-any-return]
        return self.model_._apply(self._columns(X), {})[0]

    def predict_interval(
        self, X: Data, level: float = 0.95, *, band: str = "prediction"
    ) -> Interval:
        """The `prediction`, `confidence` or `conformal` band at each row."""
        return self.model_.predict_interval(self._read(X), level, band=band)

    def score(self, X: Data, y: Any = None, sample_weight: Any = None) -> float:
        """R² as scikit-learn has it, on the rows that have both a prediction and a measurement."""
        measured, predicted = self.model_._compared(self._columns(X, y))
        kept = ~np.isnan(measured - predicted)
        weights = None if sample_weight is None else np.asarray(sample_weight)[kept]
        return float(r2_score(measured[kept], predicted[kept], sample_weight=weights))
