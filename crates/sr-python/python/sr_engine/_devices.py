"""This machine's GPUs."""

import json
import os
import sys
from typing import Any

from . import _native
from ._errors import warn


def devices(*, test: bool = False) -> list[dict[str, Any]]:
    """The GPU adapters, as `sr devices --json` lists them.

    With `test`, every kernel runs in every precision against known answers. The verdicts stand
    under `self_test`, and each failure draws a warning.
    """
    text, faults = _native.devices(test)
    warn((None, fault) for fault in faults)
    return list(json.loads(text)["adapters"])


def tune(*, device: str = "auto") -> dict[str, Any]:
    """Measures this machine's devices, so that later fits choose among them better."""
    text, warnings = _native.tune({"device": device})
    warn(("device-fallback", message) for message in warnings)
    return dict(json.loads(text))


def silence_mesa() -> None:
    """Turns off Mesa's layer that picks a display's GPU, where it would only print an error."""
    names = ("XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME")
    if sys.platform == "linux" and not any(map(os.environ.get, names)):
        os.environ["NODEVICE_SELECT"] = "1"
