"""Times abess's logistic selection of a given number of columns, on all cores.

Usage: abess_fit.py DATA.csv SIZE. The last column is the outcome.
Prints the version, the seconds, and the model as its deviance and terms, one line each.
"""

import statistics
import sys
import time
from importlib.metadata import version

import numpy as np
from abess import LogisticRegression  # type: ignore[import-untyped]

RUNS = 7


def main(path: str, size: int) -> None:
    with open(path, encoding="utf-8") as table:
        names = table.readline().strip().split(",")[:-1]
        data = np.loadtxt(table, delimiter=",")
    features, outcomes = np.ascontiguousarray(data[:, :-1]), data[:, -1].copy()
    print(f"abess {version('abess')}", flush=True)
    seconds = []
    for _ in range(1 + RUNS):
        started = time.perf_counter()
        model = LogisticRegression(support_size=size, thread=0).fit(features, outcomes)
        seconds.append(time.perf_counter() - started)
    sums = features @ model.coef_ + model.intercept_
    deviance = 2 * np.logaddexp(0, np.where(outcomes == 1, -sums, sums)).sum()
    print(statistics.median(seconds[1:]))
    print(deviance, "1", *(names[column] for column in np.flatnonzero(model.coef_)))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
