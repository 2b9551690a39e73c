"""Model files of every kind."""

from . import _native
from ._model import Model
from ._system import System
from ._tables import Path


def _wrapped(native: _native.Model | _native.System) -> Model | System:
    return Model(native) if isinstance(native, _native.Model) else System(native)


def load(path: Path) -> Model | System:
    """Reads a model file, from `save` or from the command line's `--output`."""
    return _wrapped(_native.load(path))


def from_json(text: str) -> Model | System:
    """Reads the text of a model file."""
    return _wrapped(_native.from_json(text))
