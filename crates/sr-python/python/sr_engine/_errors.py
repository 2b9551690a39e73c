"""The package's exceptions and warnings."""

import sys
import warnings
from collections.abc import Iterable
from types import FrameType


class SrError(Exception):
    """Any failure of the engine."""


class InputError(SrError, ValueError):
    """A table, a model or an argument cannot be used as it is."""


class SettingError(InputError):
    """A parameter is wrong. `setting` names it, unless no single one is at fault."""

    def __init__(self, message: str, setting: str | None = None) -> None:
        super().__init__(message)
        self.setting = setting


class FileError(SrError, OSError):
    """A file could not be read or written."""


class DeviceError(SrError, RuntimeError):
    """A compute device is missing or failed."""


class StoppedError(SrError):
    """The time limit ended a fit before it had any model."""


class SrWarning(UserWarning):
    """Something was left out, assumed or cut short."""

    #: The code of its `Diagnostic`. It is None for a warning that has none.
    code: str | None = None


class DivergenceWarning(SrWarning):
    """A simulation diverged, and has no values from that row on."""


def warn(coded: Iterable[tuple[str | None, str]], category: type[SrWarning] = SrWarning) -> None:
    """Raises each code and message on behalf of the first caller outside this package."""
    for code, message in coded:
        warning = category(message)
        warning.code = code
        frame: FrameType | None = sys._getframe()
        level = 1
        while frame and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(warning, stacklevel=level)
