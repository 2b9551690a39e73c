"""Times a warm JAXSR fit in f64 on all monomials up to degree 3.

Usage: jaxsr_fit.py DATA.csv STRATEGY MAX_TERMS. The last column is the target.
The strategy "arrhenius" is forward selection with x1*exp(-E/x0) in the library too.
Prints the version, the seconds, and the model as its RSS and terms, one line each.
"""

import statistics
import sys
import time
from importlib.metadata import version

import jax
import numpy as np
from jaxsr import BasisLibrary, SymbolicRegressor  # type: ignore[import-untyped]

MOST_RUNS = 7
ENOUGH_SECONDS = 3.0
ARRHENIUS = "x1*exp(-E/x0)"


def arrhenius(x: jax.Array, E: float) -> jax.Array:
    return x[:, 1] * jax.numpy.exp(-E / x[:, 0])


def main(path: str, strategy: str, max_terms: int) -> None:
    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
    with open(path, encoding="utf-8") as table:
        names = table.readline().strip().split(",")[:-1]
        data = np.loadtxt(table, delimiter=",")
    features, target = jax.numpy.asarray(data[:, :-1]), jax.numpy.asarray(data[:, -1])
    library = BasisLibrary(len(names), feature_names=names).add_constant().add_linear()
    library.add_polynomials(3).add_polynomial_interactions(3, 2)
    if len(set(library.names)) != len(library.names) or len(library.names) != 20:
        sys.exit(f"expected 20 distinct terms, not {library.names}")
    if strategy == "arrhenius":
        strategy = "greedy_forward"
        library.add_parametric(ARRHENIUS, arrhenius, {"E": (1000.0, 20000.0)})

    def fit() -> tuple[float, SymbolicRegressor]:
        model = SymbolicRegressor(library, max_terms=max_terms, strategy=strategy)
        started = time.perf_counter()
        model.fit(features, target)
        jax.block_until_ready(model.coefficients_)  # type: ignore[no-untyped-call]
        return time.perf_counter() - started, model

    # The first fit compiles.
    _, model = fit()
    seconds: list[float] = []
    while len(seconds) < MOST_RUNS and sum(seconds) < ENOUGH_SECONDS:
        seconds.append(fit()[0])
    rss = float(((model.predict(features) - target) ** 2).sum())
    print(f"JAXSR {version('jaxsr')}", statistics.median(seconds), sep="\n")
    # JAXSR writes the fitted value into the name.
    print(
        rss,
        *(ARRHENIUS if "exp" in name else name for name in model.selected_features_),
    )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
