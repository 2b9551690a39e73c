"""Threads, signals and forks."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from joblib import Parallel, delayed

from conftest import law, noise
from sr_engine import DeviceError, SrWarning, SymbolicRegressor

# A hang fails the test after so many seconds.
PATIENCE = 120
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")


@pytest.fixture(autouse=True)
def ctrl_c_as_at_a_terminal():
    """A shell's background job inherits SIGINT ignored, and Python then leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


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


def press_ctrl_c_during_the_search():
    """It must run Python for a while as the fit runs, which a fit that held the GIL would prevent."""
    started = time.process_time()

    def press():
        while time.process_time() < started + 1:
            time.sleep(0.01)
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=press).start()


@pytest.mark.filterwarnings("ignore:the best model has")
@pytest.mark.parametrize("progress", [None, repr])
def test_ctrl_c_keeps_the_best_so_far_and_spares_the_next_fit(progress):
    estimator, data = endless(progress=progress), noise(300)
    press_ctrl_c_during_the_search()
    with pytest.warns(SrWarning, match="was cancelled"), pytest.raises(KeyboardInterrupt):
        estimator.fit(*data)
    assert estimator.report_.interrupted
    assert not estimator.models_[-1].optimal
    assert SymbolicRegressor().fit(*law()).report_.conclusive


@pytest.mark.filterwarnings("ignore:the best model has")
def test_a_handler_that_does_not_raise_lets_the_fit_go_on():
    seen = []
    signal.signal(signal.SIGINT, lambda *_: seen.append(True))
    press_ctrl_c_during_the_search()
    with pytest.warns(SrWarning, match="reached its time limit"):
        endless().set_params(time_limit=3).fit(*noise(300))
    assert seen == [True]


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
