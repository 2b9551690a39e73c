"""Times SysIdentPy's selection of a polynomial NARX model, or its free run.

Usage: sysidentpy_fit.py DATA.csv JOB YLAG XLAG DEGREE TERMS, where JOB is frols, aols
or free-run. The last column is the output.
Prints the version, the seconds, and the model as its RSS and terms, one line each.
For a free run the RSS is that of the run.
"""

import itertools
import sys
import time
from importlib.metadata import version

import numpy as np
from sysidentpy.basis_function import Polynomial  # type: ignore[import-untyped]
from sysidentpy.model_structure_selection import (  # type: ignore[import-untyped]
    AOLS,
    FROLS,
)
from sysidentpy.parameter_estimation import LeastSquares  # type: ignore[import-untyped]


def term_name(codes: list[int], names: list[str]) -> str:
    """A code is 1000 times the signal's number, from 1 for the output, plus its lag."""
    factors = []
    for code, run in itertools.groupby(sorted(code for code in codes if code)):
        power = len(list(run))
        variable = f"{names[code // 1000 - 2]}[t-{code % 1000}]"
        factors.append(variable if power == 1 else f"{variable}^{power}")
    return "*".join(factors) or "1"


def main(path: str, job: str, ylag: int, xlag: int, degree: int, terms: int) -> None:
    with open(path, encoding="utf-8") as table:
        names = table.readline().strip().split(",")
        data = np.loadtxt(table, delimiter=",")
    inputs, output = data[:, :-1].copy(), data[:, -1:].copy()
    shared = {
        "ylag": ylag,
        "xlag": xlag if len(names) == 2 else [list(range(1, xlag + 1))] * len(names[1:]),
        "basis_function": Polynomial(degree=degree),
        "estimator": LeastSquares(),
    }
    if job == "aols":
        model = AOLS(k=terms, L=1, **shared)
    else:
        model = FROLS(order_selection=False, n_terms=terms, **shared)
    print(f"SysIdentPy {version('sysidentpy')}", flush=True)

    started = time.perf_counter()
    model.fit(X=inputs, y=output)
    seconds = time.perf_counter() - started
    if job == "free-run":
        started = time.perf_counter()
        predicted = model.predict(X=inputs, y=output[: model.max_lag])
        seconds = time.perf_counter() - started
        rss = float(((predicted - output) ** 2).sum())
    else:
        # Its own one-step prediction would build the whole library once more.
        first, signals = max(ylag, xlag), np.hstack([output, inputs])
        residual = output[first:, 0].copy()
        for codes, coefficient in zip(model.final_model, model.theta.ravel()):
            lagged = (np.roll(signals[:, c // 1000 - 1], c % 1000) for c in codes if c)
            residual -= coefficient * np.prod([x[first:] for x in lagged], axis=0)
        rss = float(residual @ residual)
    print(seconds)
    print(rss, *(term_name(list(codes), names) for codes in model.final_model))


if __name__ == "__main__":
    ylag, xlag, degree, terms = map(int, sys.argv[3:])
    main(sys.argv[1], sys.argv[2], ylag, xlag, degree, terms)
