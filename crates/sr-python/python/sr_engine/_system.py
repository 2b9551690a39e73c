"""A fitted dynamic system."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._analysis import Analysis, analysis_of
from ._columns import Array
from ._errors import DivergenceWarning, InputError, SettingError, warn
from ._exports import Exportable
from ._model import Interval, Model, Score, needs_names
from ._signals import add_times, are_names, as_rows, join, pad, signals
from ._tables import Columns, Data, Path, listed


@dataclass(frozen=True, eq=False)
class ResidualTest:
    """Correlations of one-step residuals, of which 95% lie within `band` if only noise is left."""

    output: str
    name: str
    lags: range
    correlations: Array
    band: float
    passed: bool


def _count(setting: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not 0 < value < 2**63:
        raise SettingError(f"{setting}: expected a whole number above 0, not {value!r}", setting)
    return int(value)


class System(Exportable):
    """One difference or differential equation for each output. A fit or `load` makes one.

    Each method takes a table `X` with all columns, or the inputs as `X` beside the outputs `y` and,
    for differential equations, the times `t`. A result has a column for each output, or is a
    vector if there is one.
    """

    _inner: _native.System

    #: By their outputs.
    equations: dict[str, Model]
    #: The time from one sample of difference equations to the next, if their fit knew the times.
    step: float | None
    #: The dead time of each input of differential equations that has one.
    delays: dict[str, float]

    def __init__(self, native: _native.System, inputs: Sequence[str] | None = None) -> None:
        self._inner, self._inputs = native, inputs
        self.equations = {model.target: model for model in map(Model, native.equations())}
        file = json.loads(native.to_json())
        self._time: str | None = file.get("time")
        self._velocities = [velocity for _, velocity in file.get("velocities", ())]
        self.step, self.delays = file.get("sampling", {}).get("step"), file.get("delays", {})

    def __getstate__(self) -> dict[str, Any]:
        return {"file": self.to_json(), "inputs": self._inputs}

    def __setstate__(self, state: dict[str, Any]) -> None:
        native = _native.from_json(state["file"])
        if not isinstance(native, _native.System):
            raise InputError("the pickle of a system holds a model")
        System.__init__(self, native, state["inputs"])

    def simulate(
        self, X: Data, y: Data = None, *, t: Any = None, fit_initial: bool = False
    ) -> Array:
        """Runs freely from the first rows of the outputs, of which `y` needs no others.

        A run that diverges draws a `DivergenceWarning`, and is NaN from there on.
        `fit_initial` estimates the first state from the rest of `y`.
        """
        options = {"fit_initial": fit_initial}
        return _values(self._run(self._columns(X, y, t, pads=True), None, options))

    def predict(
        self,
        X: Data,
        y: Data = None,
        *,
        t: Any = None,
        steps_ahead: int = 1,
        device: str = "auto",
        precision: str = "auto",
    ) -> Array:
        """Predicts in blocks of `steps_ahead` rows, each from the measured outputs before it."""
        options = {"device": device, "precision": precision}
        return _values(self._run(self._columns(X, y, t), steps_ahead, options))

    def simulate_interval(
        self,
        X: Data,
        y: Data = None,
        *,
        t: Any = None,
        level: float = 0.95,
        band: str = "confidence",
    ) -> Interval:
        """The band around `simulate`."""
        return _ends(self._run(self._columns(X, y, t, pads=True), None, band=(band, level)))

    def predict_interval(
        self,
        X: Data,
        y: Data = None,
        *,
        t: Any = None,
        steps_ahead: int = 1,
        level: float = 0.95,
        band: str = "prediction",
    ) -> Interval:
        """The band around `predict`."""
        return _ends(self._run(self._columns(X, y, t), steps_ahead, band=(band, level)))

    def evaluate(
        self, X: Data, y: Data = None, *, t: Any = None, steps_ahead: int | None = None
    ) -> dict[str, Score]:
        """Each output's error in a free run, or so many steps ahead. It is NaN if there is none."""
        outputs = zip(self.equations, self._run(self._columns(X, y, t), steps_ahead), strict=True)
        return {name: Score(*(score or (np.nan, np.nan))) for name, (_, _, score) in outputs}

    def calibrated(
        self, X: Data, y: Data = None, *, t: Any = None, steps_ahead: int = 1
    ) -> "System":
        """The same system with a conformal band, from rows that its fit has not seen."""
        blocks, steps = self._columns(X, y, t).blocks, _count("steps_ahead", steps_ahead)
        return System(self._inner.calibrated(blocks, steps), self._inputs)

    def residual_tests(self, X: Data, y: Data = None, *, lags: int = 20) -> list[ResidualTest]:
        """Tests what difference equations leave unexplained, up to so many `lags`."""
        tests = self._inner.residual_tests(self._columns(X, y, None).blocks, _count("lags", lags))
        return [
            ResidualTest(output, name, range(*lags), np.array(correlations), band, passed)
            for output, name, lags, correlations, band, passed in tests
        ]

    def analyse(
        self, at: Mapping[str, float] | None = None, *, report: Path | None = None
    ) -> Analysis:
        """The steady states with the inputs `at` these values, and the linear behaviour at each.

        An input that is not named stands in the middle of its range, and an output that is named is
        held. `report` is the path of an HTML page with the plots.
        """
        described, text = self._inner.analyse([*(at or {}).items()], report)
        found = json.loads(described)
        warn([(entry["code"], entry["message"]) for entry in found["diagnostics"]])
        return analysis_of(found, text)

    def to_sympy(self) -> dict[str, Any]:
        """Each output's right side as an expression in real symbols. It needs SymPy."""
        script = self._sympy_script()
        if len(self.equations) == 1:
            return dict.fromkeys(self.equations, script["expression"])
        return dict(script["expressions"])

    def _columns(self, X: Data, y: Data, t: Any, *, pads: bool = False) -> Columns:
        """It `pads` outputs of which only the first are given."""
        if t is not None and self._time is None:
            raise SettingError("t: difference equations have no times", "t")
        outputs, inputs = list(self.equations), self._inputs
        used = {name for model in self.equations.values() for name in model.columns}
        if inputs is None and len(only := used - {*outputs, self._time}) == 1:
            inputs = list(only)
        known = {*outputs, *used, *(inputs or ())}
        columns = signals(X, inputs, "u", known)
        if inputs is None and columns.names and not columns.is_named:
            raise needs_names()
        if are_names(y):
            if {name.lower() for name in listed(y) or ()} != {name.lower() for name in outputs}:
                raise InputError(f"the model explains {outputs}, and not {y!r}")
        elif y is not None:
            # Positions alone will do, since their velocities can be estimated.
            positions = [name for name in outputs if name not in self._velocities]
            shape = np.shape(y) if isinstance(y, np.ndarray) else ()
            if shape[1:] == (len(positions),) or (
                len(positions) == 1 and shape > (2,) and not shape[1:]
            ):
                outputs = positions
            rows = as_rows(y, outputs, is_row=self._time is not None)
            measured = signals(rows, outputs, "y", known)
            if pads:
                pad(measured, max(columns.rows, 0 if np.ndim(t) == 0 else len(t)))
            join(columns, measured)
        if self._time is not None:
            add_times(columns, self._time, t)
        return columns

    def _run(
        self,
        columns: Columns,
        steps_ahead: int | None,
        options: dict[str, Any] | None = None,
        band: tuple[str, float] | None = None,
    ) -> "list[_native._Predicted]":
        steps = None if steps_ahead is None else _count("steps_ahead", steps_ahead)
        outputs, warnings, divergence = self._inner.run(columns.blocks, steps, options or {}, band)
        warn(warnings)
        if divergence is not None:
            warn([divergence], DivergenceWarning)
        return outputs


def stacked(outputs: list[Array]) -> Array:
    return outputs[0] if len(outputs) == 1 else np.column_stack(outputs)


def _values(outputs: "list[_native._Predicted]") -> Array:
    return stacked([values for values, _, _ in outputs])


def _ends(outputs: "list[_native._Predicted]") -> Interval:
    lower, upper = zip(*(band for _, band, _ in outputs if band is not None), strict=True)
    return Interval(stacked(list(lower)), stacked(list(upper)))
