"""Searches with Operon on the first half of the rows, and predicts the second.

Usage: operon_fit.py DATA.csv SECONDS. The last column is the target. Operon works in single
precision, so the numbers of every model on its front are polished in double, and the best counts.
Prints the version, and then one prediction a line.
"""

import os
import sys
import warnings
from importlib.metadata import version

import numpy as np
import sympy
from numpy.typing import NDArray
from pyoperon.sklearn import SymbolicRegressor  # type: ignore[import-untyped]
from scipy.optimize import least_squares  # type: ignore[import-untyped]

Array = NDArray[np.float64]
SYMBOLS = "add,sub,mul,div,pow,square,sqrt,exp,log,sin,cos,tanh,constant,variable"
# So many of the closest fits are polished.
POLISHED = 12


def polished(text: str, inputs: Array, target: Array) -> Array:
    """The values of a model on all `inputs`, once its numbers are fitted to those with a `target`."""
    expression = sympy.sympify(text.replace("^", "**"))
    numbers = list(expression.atoms(sympy.Float))
    # Whole exponents stay, so that negative bases do too.
    exponents = {power.exp for power in expression.atoms(sympy.Pow)}
    numbers = [x for x in numbers if x not in exponents or not float(x).is_integer()]
    unknowns = [sympy.Dummy() for _ in numbers]
    columns = [sympy.Symbol(f"X{at + 1}") for at in range(inputs.shape[1])]
    form = expression.xreplace(dict(zip(numbers, unknowns, strict=True)))
    function = sympy.lambdify([*columns, *unknowns], form)

    def values(rows: Array, constants: Array) -> Array:
        raw = np.broadcast_to(np.real(function(*rows.T, *constants)), len(rows))
        return np.asarray(np.nan_to_num(raw, nan=1e30).clip(-1e30, 1e30), dtype=np.float64)

    def errors(constants: Array) -> Array:
        return (values(inputs[: len(target)], constants) - target) / float(np.std(target))

    start = np.array(numbers, dtype=np.float64)
    if numbers:
        tolerances = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15}
        start = least_squares(errors, start, x_scale="jac", max_nfev=100, **tolerances).x
    return values(inputs, start)


def main(path: str, seconds: int) -> None:
    data = np.loadtxt(path, delimiter=",", skiprows=1)
    inputs, target = data[:, :-1], data[: len(data) // 2, -1]
    print(f"Operon {version('pyoperon')}", flush=True)
    warnings.simplefilter("ignore")
    search = SymbolicRegressor(
        allowed_symbols=SYMBOLS,
        objectives=["r2", "length"],
        optimizer_iterations=10,
        max_length=30,
        generations=10**6,
        max_evaluations=10**12,
        max_time=seconds,
        n_threads=os.cpu_count() or 1,
        random_state=0,
    ).fit(inputs[: len(target)], target)
    front = sorted(search.pareto_front_, key=lambda model: model["mean_squared_error"])
    texts = [search.get_model_string(model["tree"], 12) for model in front[:POLISHED]]
    fits = [polished(text, inputs, target) for text in texts]
    best = min(fits, key=lambda fit: float(np.sum((fit[: len(target)] - target) ** 2)))
    print(*best[len(target) :].tolist(), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
