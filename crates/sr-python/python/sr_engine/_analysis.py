"""Steady states of a dynamic system, and its linear behaviour at each."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._columns import Array


class StateSpace(NamedTuple):
    """For deviations from a point. Pass `*state_space` to SciPy's `StateSpace` or to python-control's `ss`."""

    A: Array
    B: Array
    C: Array
    D: Array


@dataclass(frozen=True, eq=False)
class OperatingPoint:
    """The linear behaviour near one state. Each array has the outputs first, and then the inputs."""

    outputs: dict[str, float]
    steady: bool
    stable: bool
    #: NaN for an integrator.
    gain: Array
    #: In the z-plane for difference equations.
    poles: NDArray[np.complex128]
    #: At each of the analysis's `frequencies`, with any dead time.
    magnitude: Array
    #: The same, in degrees.
    phase: Array
    #: It leaves out the dead times of differential equations.
    state_space: StateSpace


@dataclass(frozen=True, eq=False)
class Analysis:
    """What `System.analyse` found."""

    inputs: dict[str, float]
    #: The steady states, in rising order. There is at least one point.
    points: list[OperatingPoint]
    #: In radians per unit of time.
    frequencies: Array
    #: The `dt` of the state space: 1 if difference equations know no times, and None in continuous time.
    step: float | None
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


def analysis_of(found: dict[str, Any], text: str) -> Analysis:
    """From the command's JSON, in which `null` is NaN."""

    def numbers(rows: Any) -> Array:
        return np.array(rows, dtype=np.float64)

    def point(entry: dict[str, Any]) -> OperatingPoint:
        return OperatingPoint(
            outputs=dict(zip(found["outputs"], entry["outputs"], strict=True)),
            steady=entry["steady"],
            stable=entry["stable"],
            gain=numbers(entry["gain"]),
            poles=np.array([complex(*pole) for pole in entry["poles"]]),
            magnitude=numbers(entry["magnitude"]),
            phase=numbers(entry["phase"]),
            state_space=StateSpace(*(numbers(entry["state_space"][name]) for name in "ABCD")),
        )

    inputs = dict(zip(found["inputs"], found["input_values"], strict=True))
    points = [point(entry) for entry in found["points"]]
    return Analysis(inputs, points, numbers(found["frequencies"]), found["step"], text)
