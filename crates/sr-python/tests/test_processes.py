"""Threads, signals and forks."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from joblib import Parallel, delayed

from conftest import law, noise
from sr_engine import DeviceError, SrWarning, SymbolicRegressor

# A hang fails the test after so many seconds.
PATIENCE = 120
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")


def endless(**parameters):
    return SymbolicRegressor(
        degree=1, strategy="exhaustive", max_terms=9, time_limit=PATIENCE, **parameters
    )


def tall_terms(device="auto"):
    """It is large enough to start the engine's threads."""
    try:
        return SymbolicRegressor(max_terms=4, device=device).fit(*law(100_000)).terms_
    except DeviceError as error:
        return str(error)


@pytest.mark.filterwarnings("ignore:the best model has")
def test_another_thread_runs_during_a_fit_and_ctrl_c_keeps_the_best_so_far():
    searching = threading.Event()
    estimator = endless(progress=lambda own: own.stage == "search" and searching.set())

    def press():
        if searching.wait(PATIENCE):
            signal.raise_signal(signal.SIGINT)

    threading.Thread(target=press).start()
    with pytest.warns(SrWarning, match="was cancelled"), pytest.raises(KeyboardInterrupt):
        estimator.fit(*noise(300))
    assert estimator.report_.interrupted
    assert not estimator.models_[-1].optimal


@pytest.mark.filterwarnings("ignore::sr_engine.SrWarning")
def test_progress_comes_on_the_calling_thread_and_its_exception_ends_the_fit():
    seen = []

    def watch(progress):
        seen.append((threading.current_thread(), 0 <= progress.fraction <= 1))
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        endless(progress=watch).fit(*noise(300))
    assert seen == [(threading.current_thread(), True)]


def test_threads_fit_at_once():
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(tall_terms, ["cpu"] * 8)) == [["1", "x1", "x0^2"]] * 8


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize("backend", ["loky", "threading", pytest.param("fork", marks=forks)])
def test_joblib_workers_do_not_hang_after_a_fit_in_their_parent(backend):
    expected = tall_terms()
    backend = multiprocessing.get_context("fork") if backend == "fork" else backend
    workers = Parallel(2, backend=backend, timeout=PATIENCE)
    assert workers(delayed(tall_terms)() for _ in range(3)) == [expected] * 3


@forks
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_process_refuses_its_parents_gpu(gpu):
    expected = tall_terms("gpu")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        on_gpu, on_any = pool.map_async(tall_terms, ["gpu", "auto"]).get(PATIENCE)
    assert "forked" in on_gpu
    assert on_any == expected
