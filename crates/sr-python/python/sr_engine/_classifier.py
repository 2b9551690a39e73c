"""The estimator of an outcome with two levels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ._columns import Array
from ._errors import InputError, SettingError
from ._model import Interval
from ._tables import Data
from ._tabular import TableEstimator


@dataclass(kw_only=True, eq=False, repr=False)
class SymbolicClassifier(ClassifierMixin, TableEstimator):
    """Finds the few terms whose sum is the log-odds of an outcome with two levels.

    It has the parameters of `SymbolicRegressor`, and its `loss` is always `"logistic"`. A row with a
    missing input has no label, so by default it is an error in a fit too.
    """

    loss: str = "logistic"
    missing: str = "error"

    def fit(self, X: Data, y: Any = None, sample_weight: Any = None) -> Self:
        """`y` holds the labels, or names their column in `X`. Whole weights count as repeats."""
        self.__dict__.pop("classes_", None)
        parameters = self._parameters()
        if self.loss != "logistic":
            raise SettingError(f"loss: a classifier's is 'logistic', not {self.loss!r}", "loss")
        labels = None
        if y is not None and not isinstance(y, str):
            labels, y = _coded(y)
            weights, values = np.asarray(sample_weight), np.asarray(y)
            if weights.shape == values.shape and len(set(values[weights != 0])) == 1:
                raise InputError("only 1 class has any sample_weight, and a fit needs two")
        self._fit(parameters, X, y, sample_weight)
        outcomes = self.model_.outcomes
        assert outcomes is not None
        self.classes_ = _of_levels(outcomes) if labels is None else labels
        return self

    def decision_function(self, X: Data) -> Array:
        """The log-odds of the second of `classes_`."""
        return self.model_._inner.sums(self._columns(X).blocks)

    def predict_proba(self, X: Data) -> Array:
        """The chance of each of `classes_`, which is NaN where an input is missing."""
        chances = self.model_._apply(self._columns(X), {})[0]
        return np.column_stack([1 - chances, chances])

    def predict_interval(self, X: Data, level: float = 0.95) -> Interval:
        """The confidence band of the chance of the second of `classes_`."""
        return self.model_.predict_interval(self._read(X), level, band="confidence")

    def predict(self, X: Data) -> NDArray[Any]:
        """The likelier label of each row. It is an error if a row lacks an input."""
        chances = self.predict_proba(X)[:, 1]
        if len(blank := np.flatnonzero(np.isnan(chances))):
            raise InputError(
                f"row {blank[0] + 1} has no label, since an input is NaN or the equation is not "
                "finite; predict_proba gives NaN there"
            )
        return self.classes_[(chances > 0.5).astype(np.intp)]

    def score(self, X: Data, y: Any = None, sample_weight: Any = None) -> float:
        """The share of the rows whose label is predicted."""
        if y is None or isinstance(y, str):
            codes = self.model_._inner.measured(self._columns(X, y).blocks)
            if np.isnan(codes).any():
                raise InputError(f"some rows have no value of {self.model_.target!r}")
            y = self.classes_[codes.astype(np.intp)]
        return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False
        tags.classifier_tags.multi_class = False
        return tags


def _coded(y: Any) -> tuple[NDArray[Any], Any]:
    """The two labels, and a column whose later level is the second of them."""
    values = column_or_1d(y, warn=True)
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError("y contains NaN or infinity, which is no label")
    check_classification_targets(values)
    labels, codes = np.unique(values, return_inverse=True)
    if len(labels) > 2:
        raise InputError(f"Only binary classification is supported, and y has {len(labels)} labels")
    if len(labels) == 1:
        raise InputError(f"y has only 1 class, {labels[0]!r}, and a fit needs two")
    # The engine sorts numerals by value, and NumPy as text.
    is_plain = labels.dtype.kind in "iuf" or (
        labels.dtype.kind in "OU" and all(isinstance(x, str) and x[:1].isalpha() for x in labels)
    )
    if hasattr(y, "name") and is_plain and not hasattr(y, "cat"):
        return labels, y
    return labels, values if is_plain else codes.astype(np.float64)


def _of_levels(levels: tuple[str, str]) -> NDArray[Any]:
    """The labels of a column, as whole numbers if they are."""
    is_whole = all(level.lstrip("-").isdecimal() for level in levels)
    return np.array(levels).astype(np.int64) if is_whole else np.array(levels, dtype=object)
