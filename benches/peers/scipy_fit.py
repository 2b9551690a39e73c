"""Times a loop of SciPy's curve_fit over decays y = a * exp(-k * x).

Usage: scipy_fit.py DATA.csv ROWS METHOD. Each curve has ROWS rows of x and y.
METHOD is bounded, with the bounds that sr gets, or unbounded, which is MINPACK's.
Prints the version, the seconds, and each curve's RSS, one line each.
"""

import sys
import time
from importlib.metadata import version

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import curve_fit  # type: ignore[import-untyped]

Vector = NDArray[np.float64]


def decay(x: Vector, size: float, rate: float) -> Vector:
    shape: Vector = np.exp(-rate * x)
    return size * shape


def main(path: str, rows: int, method: str) -> None:
    curves = np.loadtxt(path, delimiter=",", skiprows=1).reshape(-1, rows, 2)
    columns = np.ascontiguousarray(curves.transpose(0, 2, 1))
    bounds = ([-np.inf, 0.01], [np.inf, 100.0]) if method == "bounded" else (-np.inf, np.inf)
    print(f"SciPy {version('scipy')}, {method}", flush=True)
    started = time.perf_counter()
    fits = [curve_fit(decay, x, y, p0=(1.0, 1.0), bounds=bounds)[0] for x, y in columns]
    print(time.perf_counter() - started)
    for (x, y), fit in zip(columns, fits, strict=True):
        print(((decay(x, *fit) - y) ** 2).sum())


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
