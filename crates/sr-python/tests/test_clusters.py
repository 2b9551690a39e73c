import itertools
import os
import signal
import threading
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from conftest import DATA, law, noise
from sr_engine import InputError, NarxRegressor, SettingError, SrWarning, SymbolicRegressor

# The long searches are of pure noise.
pytestmark = pytest.mark.filterwarnings("ignore:the best model has", "ignore:nothing explains")

SEARCH = {"degree": 1, "strategy": "exhaustive", "max_terms": 5, "top": 3}


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture(scope="module")
def local():
    return SymbolicRegressor(**SEARCH).fit(*noise(220))


class Counting(ThreadPoolExecutor):
    tasks = 0

    def submit(self, *arguments):
        self.tasks += 1
        return super().submit(*arguments)


def devices_of(estimator, stage):
    stages = estimator.report_.to_dict()["stages"]
    return {device for entry in stages if entry["name"] == stage for device in entry["devices"]}


def test_two_dask_workers_find_the_local_models(client, local):
    spread = SymbolicRegressor(**SEARCH, executor=client.get_executor()).fit(*noise(220))
    assert spread.models_ == local.models_
    assert spread.report_.conclusive
    assert "worker" in devices_of(spread, "search")


def test_dask_repeats_the_task_of_a_worker_that_is_killed(client, local, tmp_path):
    before, executor = set(client.run(os.getpid).values()), client.get_executor()

    def die_once(serve, *arguments):
        """The worker dies with a finished range that it has not handed in."""
        answer = serve(*arguments)
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return answer

    class Killing(Executor):
        tasks = itertools.count()

        def submit(self, *arguments):
            return executor.submit(*((die_once,) if next(self.tasks) == 3 else ()), *arguments)

    spread = SymbolicRegressor(**SEARCH, executor=Killing(), workers=2).fit(*noise(220))
    assert spread.models_ == local.models_
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1


def test_a_process_pool_serves_too(local):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert SymbolicRegressor(**SEARCH, executor=pool).fit(*noise(220)).models_ == local.models_


def test_an_executor_that_fails_leaves_the_work_here_with_a_warning(local):
    executor = ThreadPoolExecutor(2)
    executor.shutdown()
    with pytest.warns(SrWarning, match="worker that failed: RuntimeError"):
        spread = SymbolicRegressor(**SEARCH, executor=executor).fit(*noise(220))
    assert spread.models_ == local.models_


def test_a_time_limit_reaches_the_workers(client):
    spread = SymbolicRegressor(**SEARCH | {"max_terms": 9}, time_limit=1.5, executor=client)
    with pytest.warns(SrWarning, match="reached its time limit"):
        spread.fit(*noise(300))
    assert not spread.models_[-1].optimal


@pytest.mark.parametrize(
    ("kind", "table", "target", "parameters"),
    [
        (SymbolicRegressor, "projectile", "height", {"positive": "wind", "hierarchy": True}),
        (SymbolicRegressor, "projectile", "height", {"strategy": "frols"}),
        (NarxRegressor, "tank", "level", {"inputs": "pump"}),
    ],
)
def test_each_fold_and_sample_is_a_task(kind, table, target, parameters):
    parameters = parameters | {"criterion": "cv", "folds": 4, "bootstrap": 7, "max_terms": 5}
    expected = kind(**parameters).fit(DATA / f"{table}.csv", target)
    with Counting(3) as executor:
        spread = kind(**parameters, executor=executor).fit(DATA / f"{table}.csv", target)
    assert executor.tasks == 4 + 7
    assert spread.models_ == expected.models_
    assert spread.report_.stability == expected.report_.stability


def frame():
    """A level, and a column's first value, come late. The first partition has no rows."""
    X, y = law(4000, seed=1)
    site = np.where(np.arange(4000) < 3500, np.array(["b", "c"])[np.arange(4000) % 2], "a")
    data = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "site": site, "y": y + 2 * (site == "c")})
    data.loc[1234, "a"] = np.nan
    return data


def test_a_dask_frame_is_fitted_without_being_collected(client):
    data = frame()
    parts = dd.from_pandas(data, npartitions=10).map_partitions(
        lambda part: part[part.index >= 400], meta=data.iloc[:0]
    )
    with pytest.warns(SrWarning, match="dropped 1 row"):
        expected = SymbolicRegressor().fit(data[400:], "y")
    with pytest.warns(SrWarning, match=r"first at row 35 of partition 3"):
        spread = SymbolicRegressor().fit(parts, "y")
    assert spread.terms_ == expected.terms_ == ["1", "b", "I(site=c)", "a^2"]
    np.testing.assert_allclose(spread.coef_, expected.coef_, rtol=1e-12)
    assert devices_of(spread, "moments") == {"worker"}
    complete = parts.dropna()
    values = spread.predict(complete)
    assert isinstance(values, dd.Series)
    np.testing.assert_allclose(values.compute(), expected.predict(data[400:].dropna()))


def test_partitions_refine_what_moments_alone_would_round():
    x = 1000 + np.random.default_rng(0).uniform(0, 1, 3000)
    y = 1 + 2 * x + 3 * x**2 + 1e-3 * np.sin(1e4 * x)
    options = {"strategy": "full", "feature_names": ["x"]}
    expected = SymbolicRegressor(**options).fit(x[:, None], y)
    with ThreadPoolExecutor(2) as threads:
        spread = SymbolicRegressor(**options, executor=threads)
        spread.fit(da.from_array(x[:, None], chunks=(500, 1)), da.from_array(y, chunks=500))
    np.testing.assert_allclose(spread.coef_, expected.coef_, rtol=1e-10)


def test_the_errors_of_partitions_come_back(client):
    data = frame().fillna(0)
    data.loc[3001, "b"] = np.inf
    parts = dd.from_pandas(data, npartitions=4)
    with pytest.raises(InputError, match='row 2 of partition 3, column "b"'):
        SymbolicRegressor().fit(parts, "y")
    with pytest.raises(SettingError, match="bootstrap: resampling needs the table in memory"):
        SymbolicRegressor(bootstrap=5).fit(parts, "y")
    with pytest.raises(InputError, match="not collected"):
        NarxRegressor().fit(parts, "y")


def test_partitions_of_x_and_y_pair_by_position_or_not_at_all():
    X, y = law()
    data = dd.from_pandas(pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y})[::-1], 4, sort=False)
    matrix = data[["a", "b"]].to_dask_array(lengths=True)
    with dask.config.set(scheduler="sync"):
        fitted = SymbolicRegressor().fit(matrix, data["y"])
        assert fitted.terms_ == ["1", "x1", "x0^2"]
        assert np.array_equal(fitted.predict(matrix).compute(), fitted.predict(X[::-1, :2]))
        for other in (data["y"].reset_index(drop=True), data["y"].repartition(npartitions=2)):
            with pytest.raises(InputError, match="partition"):
                SymbolicRegressor().fit(data[["a", "b"]], other)


def test_a_busy_executor_does_not_hold_up_the_time_limit():
    X, y = noise(300)
    release = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        blocker = pool.submit(release.wait, 120)
        search = {"degree": 1, "strategy": "exhaustive", "max_terms": 12, "time_limit": 0.5}
        with pytest.warns(SrWarning, match="time limit"):
            SymbolicRegressor(executor=pool, **search).fit(X, y)
        assert not blocker.done()
        release.set()
