"""What the Python package adds to a fit, and what a second Dask worker gains."""

import sys
import time
import warnings
from statistics import median

import numpy as np
from distributed import Client, LocalCluster

from sr_engine import SrWarning, SymbolicRegressor

#: The search should take one worker at least so long.
SEARCH_SECONDS = 30
WARMING_COLUMNS = 200
TURNS = 5


def binding() -> None:
    """The workload `greedy-tall`. The engine's time is its own clock's, within the same calls."""
    import pandas as pd  # type: ignore[import-untyped]
    import polars as pl

    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (100_000, 3))
    a, b, c = X.T
    law = 2.5 * a + 1.2 * a * b - 0.8 * b**2 + 0.6 * c**3 + 0.9 * b * c
    y = law + 0.1 * random.normal(size=len(X))
    named = {"a": a.copy(), "b": b.copy(), "c": c.copy()}
    layouts = {
        "array by columns": np.asfortranarray(X),
        "array by rows": X,
        "float32 by rows": X.astype(np.float32),
        "pandas": pd.DataFrame(named),
        "Polars": pl.DataFrame(named),
    }
    regressor = SymbolicRegressor(
        degree=3, strategy="forward", max_terms=5, criterion="bic", device="cpu"
    )
    print(f"{'greedy-tall':<18}{'Python':>10}{'engine':>10}{'added':>8}")
    for name, data in layouts.items():
        whole, reports = [], []
        for _ in range(500):
            started = time.perf_counter()
            regressor.fit(data, y)
            whole.append(time.perf_counter() - started)
            reports.append(regressor.report_)
        inner = [report.to_dict()["seconds"]["fit"] for report in reports]
        added = median(a / b - 1 for a, b in zip(whole, inner, strict=True))
        times = "".join(f"{median(seconds) * 1e3:>7.2f} ms" for seconds in (whole, inner))
        print(f"{name:<18}{times}{added:>8.1%}")


def search(client: Client, columns: int) -> tuple[float, SymbolicRegressor]:
    """Pure noise, where bounds prune little."""
    data = np.random.default_rng(1).normal(size=(1000, columns + 1))
    regressor = SymbolicRegressor(
        degree=1, strategy="exhaustive", max_terms=5, device="cpu", executor=client
    )
    started = time.perf_counter()
    regressor.fit(data[:, 1:], data[:, 0])
    return time.perf_counter() - started, regressor


def cluster() -> None:
    """One worker and two take turns, since a machine's speed drifts."""
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None) as workers,  # type: ignore[no-untyped-call]
        Client(workers) as client,  # type: ignore[no-untyped-call]
    ):

        def search_on(count: int, columns: int) -> tuple[float, SymbolicRegressor]:
            workers.scale(count)
            while len(client.nthreads()) != count:
                time.sleep(0.1)
            search(client, WARMING_COLUMNS)
            return search(client, columns)

        columns = WARMING_COLUMNS
        while (seconds := search_on(1, columns)[0]) < 1.05 * SEARCH_SECONDS:
            columns = int(columns * min(1.6, (1.15 * SEARCH_SECONDS / seconds) ** 0.2)) + 1
        gains = []
        for _ in range(TURNS):
            alone, shared = search_on(1, columns), search_on(2, columns)
            if shared[1].models_ != alone[1].models_:
                sys.exit("two workers found other models than one")
            gains.append(alone[0] / shared[0])
            print(
                f"5 of {columns}: one worker {alone[0]:.1f} s, two {shared[0]:.1f} s, "
                f"{gains[-1]:.2f}× faster"
            )
    print(f"median: {median(gains):.2f}× faster")


if __name__ == "__main__":
    warnings.simplefilter("ignore", SrWarning)
    for part in (binding, cluster):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
