"""The estimator of differential equations."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from . import _native
from ._columns import Array
from ._dynamic import DynamicEstimator
from ._errors import InputError, SettingError
from ._estimator import Names
from ._interrupts import interruptible
from ._signals import add_times, join, signals
from ._system import stacked
from ._tables import Columns, Data, Path, Table, given_names, is_path, listed
from ._trajectories import are_trajectories, joined_trajectories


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
    order: int = 1
    delay: Mapping[str, float | tuple[float, float]] | None = None

    def fit(self, X: Data, t: Any = None, *, u: Data = None) -> Self:
        """`t` may also name the column of times, in place of `time`.

        Each of `X`, `t` and `u` may be a list, with one entry for each of several trajectories.
        """
        parameters = self._parameters()
        runs = None
        if are_trajectories(X, t):
            X, t, u, runs = joined_trajectories(X, t, u)
        columns = signals(X, listed(self.feature_names), "x")
        given_names("feature_names", listed(self.feature_names), columns)
        if t is None and not columns.is_named:
            raise InputError("OdeRegressor needs t: the times, or the step between them")
        time = t if isinstance(t, str) else self.time
        names, is_named = columns.names, columns.is_named
        inputs = signals(u, listed(self.inputs), "u")
        join(columns, inputs)
        add_times(columns, time, t)
        if runs is not None:
            if self.run is not None:
                raise SettingError("run: a list of trajectories needs no such column", "run")
            run = columns.free_name("trajectory")
            columns.add(run, runs)
            parameters = parameters | {"run": run}
        if u is not None and self.inputs is None:
            parameters = parameters | {"inputs": inputs.names}
        fitted = interruptible(_native.fit_ode, parameters, time, columns.blocks, runs is not None)
        self._array_names = names
        return self._keep(
            fitted, names, is_named=is_named, inputs=inputs.names or listed(self.inputs) or []
        )

    def simulate(
        self, X: Data, t: Any = None, *, u: Data = None, fit_initial: bool = False
    ) -> Array:
        """Integrates from the first state to each time. `X` needs no other states, unless
        `fit_initial` is to estimate the first from them."""
        return self.system_.simulate(*self._parted(X, u), t=t, fit_initial=fit_initial)

    def predict(self, X: Data, t: Any = None, *, u: Data = None, steps_ahead: int = 1) -> Array:
        """The states, integrated from the measured ones afresh every `steps_ahead` rows."""
        return self.system_.predict(*self._parted(X, u), t=t, steps_ahead=steps_ahead)

    def derivatives(self, X: Data, t: Any = None, *, u: Data = None) -> Array:
        """The right sides at each row, shaped as `predict` shapes the states."""
        columns = self._columns(X, t, u)
        return stacked([model._apply(columns, {})[0] for model in self.system_.equations.values()])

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
        return self.system_._columns(*self._parted(X, u), t)

    def _parted(self, X: Data, u: Data) -> tuple[Data, Data]:
        """The arguments as a `System` takes them: the table or the inputs, and then any states."""
        if (is_path(X) or isinstance(X, Table)) and u is None:
            return X, None
        # The array of the fit may have held more than the states.
        names = self._array_names
        if isinstance(X, np.ndarray) and X.shape[1:] == (len(names),):
            return u, dict(zip(names, X.T, strict=True))
        return u, X
