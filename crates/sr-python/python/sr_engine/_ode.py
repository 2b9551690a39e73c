"""The estimator of differential equations."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from . import _native
from ._columns import Array
from ._dynamic import DynamicEstimator, listed
from ._errors import InputError
from ._estimator import Names
from ._signals import add_times, join, signals
from ._tables import Columns, Data, Path, Table, is_path


@dataclass(kw_only=True, eq=False, repr=False)
class OdeRegressor(DynamicEstimator):
    """Finds a differential equation for each state, from samples that may be noisy and uneven.

    Each parameter is the option of `sr ode` with that name. The states of an array are `x`, or
    `x0`, `x1` and so on, unless `feature_names` names them; the inputs are `u` likewise, or
    `inputs`. `terms_`, `coef_`, `models_` and `report_` are dicts by state.

    Each method takes the states `X`, the times `t` or the step between them, and any inputs `u`.
    A table `X` may hold times and inputs too.
    """

    time: str = "t"
    features: Names | None = None
    feature_names: Names | None = None
    hold: Names = ()
    derivative: str = "auto"

    def fit(self, X: Data, t: Any = None, *, u: Data = None) -> Self:
        """`t` may also name the column of times, in place of `time`."""
        parameters = self._parameters()
        columns = signals(X, listed(self.feature_names), "x")
        if t is None and not columns.is_named:
            raise InputError("OdeRegressor needs t: the times, or the step between them")
        time, names = t if isinstance(t, str) else self.time, columns.names
        inputs = signals(u, listed(self.inputs), "u")
        join(columns, inputs)
        add_times(columns, time, t)
        if u is not None and self.inputs is None:
            parameters = parameters | {"inputs": inputs.names}
        fitted = _native.fit_ode(parameters, time, columns.blocks)
        self._keep(fitted, inputs.names or listed(self.inputs) or [], is_named=False)
        self.n_features_in_ = len(names)
        return self

    def simulate(self, X: Data, t: Any = None, *, u: Data = None) -> Array:
        """Integrates from the first state to each time. `X` needs no other states."""
        table, states = _parted(X, u)
        return self.system_.simulate(table, states, t=t)

    def predict(self, X: Data, t: Any = None, *, u: Data = None, steps_ahead: int = 1) -> Array:
        """The states, integrated from the measured ones afresh every `steps_ahead` rows."""
        table, states = _parted(X, u)
        return self.system_.predict(table, states, t=t, steps_ahead=steps_ahead)

    def derivatives(self, X: Data, t: Any = None, *, u: Data = None) -> Array:
        """The right sides at each row, with a column for each state."""
        columns = self._columns(X, t, u)
        sides = [own._apply(columns, {})[0] for own in self.system_.equations.values()]
        return np.column_stack(sides)

    def score(self, X: Data, t: Any = None, *, u: Data = None) -> float:
        """R² of the states one step ahead, as their mean."""
        return self._r2(self._columns(X, t, u))

    def save_report(
        self, path: Path, X: Data, t: Any = None, *, u: Data = None, test: Any = None
    ) -> None:
        """Writes the HTML page, with plots of the fitted data.

        `test` is a table, `(X, t)` or `(X, t, u)`.
        """
        self._save_page(path, self._columns, (X, t, u), test)

    def _columns(self, X: Data, t: Any = None, u: Data = None) -> Columns:
        return self.system_._columns(*_parted(X, u), t)


def _parted(X: Data, u: Data) -> tuple[Data, Data]:
    """The arguments as a `System` takes them: the table or the inputs, and then any states."""
    is_table = is_path(X) or isinstance(X, Table)
    return (X, None) if is_table and u is None else (u, X)
