"""This machine's GPUs."""

import json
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
