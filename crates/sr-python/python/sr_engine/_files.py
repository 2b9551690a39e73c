"""Model files of every kind."""

from collections.abc import Sequence

from . import _native
from ._model import Model
from ._system import System
from ._tables import Path, listed


def _wrapped(native: _native.Model | _native.System, names: Sequence[str] | None) -> Model | System:
    if isinstance(native, _native.Model):
        return Model(native, listed(names))
    return System(native, listed(names))


def load(path: Path, *, feature_names: Sequence[str] | None = None) -> Model | System:
    """Reads a model file, from `save` or from the command line's `--output`.

    `feature_names` are the columns of the arrays that it will get; for a system, of the inputs.
    """
    return _wrapped(_native.load(path), feature_names)


def from_json(text: str, *, feature_names: Sequence[str] | None = None) -> Model | System:
    """Reads the text of a model file."""
    return _wrapped(_native.from_json(text), feature_names)
