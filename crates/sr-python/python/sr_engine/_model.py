"""One fitted equation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._columns import Array, as_array
from ._errors import InputError, warn
from ._exports import Exportable
from ._tables import Columns, Data, columns_of


class Interval(NamedTuple):
    """The lower and the upper ends of some intervals."""

    lower: Array
    upper: Array


@dataclass(frozen=True)
class Score:
    """The root mean squared error, and that over the target's standard deviation."""

    rmse: float
    rrse: float


@dataclass(frozen=True)
class Parameter:
    """A constant inside a term, of a formula, or of one group."""

    value: float
    std_error: float


def _frozen(values: Sequence[float]) -> Array:
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array


def _ends(pairs: list[tuple[float, float]]) -> Interval:
    return Interval(*np.array(pairs, dtype=np.float64).reshape(-1, 2).T)


def is_vector(values: Any) -> bool:
    return len(getattr(values, "shape", ())) == 1


def as_vector(values: Any) -> Any:
    """A single column as a vector."""
    if is_vector(values):
        return values
    array = as_array(values, "y")
    return array[:, 0] if array.shape[1:] == (1,) else array


def needs_names() -> InputError:
    return InputError(
        "a model file does not know the order of an array's columns; give a frame or a dict, "
        "or load the file with feature_names"
    )


class Model(Exportable):
    """A sum of terms with their coefficients, and how well it fitted. A fit or `load` makes one.

    A method finds the columns of a frame by their names. An array has the columns of the fit, or
    the `feature_names` that the model was loaded with.
    """

    _inner: _native.Model

    target: str
    #: In library order. The constant is `"1"`.
    terms: list[str]
    #: NaN where each group has its own.
    coefficients: Array
    #: They ignore that the terms were selected.
    std_errors: Array
    parameters: dict[str, Parameter]
    #: With `strategy="frols"`, each term's error reduction ratio.
    err: Array | None
    #: The columns that a prediction needs.
    columns: list[str]
    #: With every digit. `str(model)` has those that its error needs, and at least six.
    equation: str
    rows: int
    rss: float
    #: The root of `rss / rows`.
    rmse: float
    r2: float
    #: The criterion's value. Lower is better.
    score: float
    complexity: int
    #: `"absolute"` or `"relative"`, as `rss` and `r2` then are.
    errors: str
    #: Under `"logistic"` or `"poisson"`, `rss` is the deviance.
    loss: str
    #: The two levels of a logistic model. It predicts the chance of the second.
    outcomes: tuple[str, str] | None
    #: The column whose levels have constants of their own, as `name[level]` among `parameters`.
    per: str | None
    #: The unit of each parameter and of each term's coefficient, if the columns had units.
    units: dict[str, str]
    #: The rows, less the constants that were fitted.
    freedom: int
    #: With `sigma`: χ², and the probability of a greater one.
    chi_square: tuple[float, float] | None
    #: Whether it is proved that no admissible set of this size fits better.
    optimal: bool
    cv_rmse: float | None
    validation_rrse: float | None

    def __init__(self, native: _native.Model, names: Sequence[str] | None = None) -> None:
        self._inner, self._names = native, names
        facts = native.facts()
        for name in ("coefficients", "std_errors", "err"):
            facts[name] = None if facts[name] is None else _frozen(facts[name])
        facts["parameters"] = {name: Parameter(*rest) for name, *rest in facts["parameters"]}
        self.__dict__.update(facts)

    def __getstate__(self) -> dict[str, Any]:
        return {"file": self.to_json(), "names": self._names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        native = _native.from_json(state["file"])
        if not isinstance(native, _native.Model):
            raise InputError("the pickle of a model holds a system")
        Model.__init__(self, native, state["names"])

    def intervals(self, level: float = 0.95) -> Interval:
        """Each coefficient's t interval. They ignore that the same rows chose the terms."""
        return _ends(self._inner.intervals(level)[0])

    def parameter_intervals(self, level: float = 0.95) -> Interval:
        """The same for each of `parameters`."""
        return _ends(self._inner.intervals(level)[1])

    def predict(self, X: Data, *, device: str = "auto", precision: str = "auto") -> Array:
        """One value a row, which is NaN where an input is missing. An unseen level is an error."""
        return self._apply(self._columns(X), {"device": device, "precision": precision})[0]

    def predict_interval(
        self, X: Data, level: float = 0.95, *, band: str = "prediction"
    ) -> Interval:
        """The `prediction`, `confidence` or `conformal` band at each row."""
        ends = self._apply(self._columns(X), {}, (band, level))[1]
        assert ends is not None
        return Interval(*ends)

    def evaluate(self, X: Data, y: Any = None) -> Score:
        """The error on the rows that have both a prediction and a measurement."""
        score = self._apply(self._columns(X, y), {})[2]
        if score is None:
            raise InputError(f"no row has both a prediction and a value of {self.target!r}")
        return Score(*score)

    def calibrated(self, X: Data, y: Any = None) -> "Model":
        """The same model with a conformal band, from rows that its fit has not seen."""
        return Model(self._inner.calibrated(self._columns(X, y).blocks), self._names)

    def to_sympy(self) -> Any:
        """The right side as an expression in real symbols. It needs SymPy."""
        return self._sympy_script()["expression"]

    def _columns(self, X: Data, y: Any = None, owner: str = "the model") -> Columns:
        columns = columns_of(X, self._names, owner=owner)
        if self._names is None and columns.names and not columns.is_named:
            raise needs_names()
        if isinstance(y, str):
            if y.lower() != self.target.lower():
                raise InputError(f"the model explains {self.target!r}, and not {y!r}")
        elif y is not None:
            columns.add(self.target, as_vector(y))
        return columns

    def _compared(self, columns: Columns) -> tuple[Array, Array]:
        """The measurements and the predictions."""
        return self._inner.measured(columns.blocks), self._apply(columns, {})[0]

    def _apply(
        self, columns: Columns, options: dict[str, Any], band: tuple[str, float] | None = None
    ) -> "_native._Predicted":
        predicted, warnings = self._inner.predict(columns.blocks, options, band)
        warn(warnings)
        return predicted
