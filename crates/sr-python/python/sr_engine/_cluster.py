"""Tasks on an executor. The executor schedules and retries; this only submits and waits."""

import concurrent.futures
from functools import partial
from typing import Any

from . import _native
from ._columns import is_from
from ._errors import SettingError

_CANCEL_INTERVAL = 0.1
#: What a worker takes from the estimator.
_DEVICE_PARAMETERS = ("device", "precision", "threads")


def serve(options: dict[str, Any], task: bytes) -> bytes:
    """Runs on a worker."""
    return _native.serve(options, task)


def _send(
    executor: concurrent.futures.Executor,
    options: dict[str, Any],
    task: bytes,
    cancel: _native.Cancel,
) -> bytes:
    future = executor.submit(serve, options, task)
    while not cancel.is_set():
        if concurrent.futures.wait([future], _CANCEL_INTERVAL).done or future.cancelled():
            return future.result()
    future.cancel()
    raise concurrent.futures.CancelledError


def client_of(executor: object) -> Any:
    """Dask's client, if `executor` is one or belongs to one."""
    client = getattr(executor, "_client", executor)
    return client if is_from(client, "distributed", "Client") else None


def _capacity(executor: object) -> int:
    if (client := client_of(executor)) is not None:
        threads = sum(client.nthreads().values())
    else:
        threads = getattr(executor, "_max_workers", 0)
    if not threads:
        message = "workers: the executor shows no workers; say how many tasks it may have at once"
        raise SettingError(message, "workers")
    return min(int(threads), 1024)


def with_executor(parameters: dict[str, Any]) -> dict[str, Any]:
    """`parameters`, with what the native module needs to reach their executor."""
    executor = parameters["executor"]
    if is_from(executor, "distributed", "Client"):
        # Equal tasks would share a key, and cancelling one fit would then cancel another's.
        executor = executor.get_executor(pure=False)
    if not isinstance(executor, concurrent.futures.Executor):
        message = f"executor: expected an Executor or a Dask Client, not {executor!r}"
        raise SettingError(message, "executor")
    options = {name: parameters[name] for name in _DEVICE_PARAMETERS}
    workers = _capacity(executor) if parameters["workers"] is None else parameters["workers"]
    return parameters | {"send": partial(_send, executor, options), "workers": workers}
