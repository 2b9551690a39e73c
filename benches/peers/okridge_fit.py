"""Times OKRidge's proof of the best ridge fit of a given size, on one thread.

Usage: okridge_fit.py DATA.csv SIZE RIDGE. The last column is the target.
Prints the version, the seconds, and the model as its RSS and terms, one line each.
"""

import contextlib
import os
import sys
import time
from importlib.metadata import version

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from okridge.tree import BNBTree  # type: ignore[import-not-found]

GAP = 1e-4


def main(path: str, size: int, ridge: float) -> None:
    with open(path, encoding="utf-8") as table:
        names = table.readline().strip().split(",")[:-1]
        data = np.loadtxt(table, delimiter=",")
    features, target = np.ascontiguousarray(data[:, :-1]), data[:, -1].copy()
    print(f"OKRidge {version('okridge')}", flush=True)
    started = time.perf_counter()
    with contextlib.redirect_stdout(sys.stderr):
        _, coefficients, gap, _, _ = BNBTree(features, target, lambda2=ridge).solve(
            size, gap_tol=GAP
        )
    print(time.perf_counter() - started)
    assert gap <= GAP, gap
    residuals = target - features @ coefficients
    print(residuals @ residuals, *(names[column] for column in np.flatnonzero(coefficients)))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
