"""Ctrl-C for a fit that runs on the calling thread.

Python handles a signal only on its main thread. A thread for each fit would leave that free, but
costs as much as a small fit. So one watcher reads Python's wake-up socket, and cancels the fit.
"""

import _signal  # type: ignore[import-not-found]  # `signal` wraps it in enums, which is slow.
import os
import socket
import threading
from collections.abc import Callable
from typing import Any

from . import _native


class _Watcher:
    """It serves one Ctrl-C."""

    def __init__(self) -> None:
        self.cancel = _native.Cancel()
        reader, self.writer = socket.socketpair()
        reader.setblocking(True)
        self.writer.setblocking(False)
        self.descriptor = self.writer.fileno()
        arguments = (reader, self.cancel)
        threading.Thread(target=_watch, args=arguments, name="sr-ctrl-c", daemon=True).start()

    def __del__(self) -> None:
        self.writer.close()


def _watch(reader: socket.socket, cancel: _native.Cancel) -> None:
    with reader:
        while numbers := reader.recv(64):
            if _signal.SIGINT in numbers:
                cancel.set()


_idle: list[_Watcher] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def interruptible(
    fit: Callable[..., "_native._Fitted"], parameters: dict[str, Any], *arguments: Any
) -> "_native._Fitted":
    """Calls a native `fit`, which takes a thread of its own unless it is given a `Cancel`."""
    has_calls = parameters["progress"] is not None or parameters["executor"] is not None
    # Another handler may not mean to stop the fit.
    if has_calls or _signal.getsignal(_signal.SIGINT) is not _signal.default_int_handler:
        return fit(parameters, None, *arguments)
    if threading.get_ident() != threading.main_thread().ident:
        return fit(parameters, _native.Cancel(), *arguments)
    watcher, before = _idle.pop() if _idle else _Watcher(), -1
    try:
        before = _signal.set_wakeup_fd(watcher.descriptor)
        if before == -1:
            fitted = fit(parameters, watcher.cancel, *arguments)
    finally:
        _signal.set_wakeup_fd(before)
    if before != -1:
        # An event loop listens for signals itself.
        fitted = fit(parameters, None, *arguments)
    if fitted[1] is None:
        _idle.append(watcher)
    return fitted
