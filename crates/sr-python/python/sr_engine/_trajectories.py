"""Several trajectories, as one table with a number for each."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._columns import Array
from ._errors import InputError
from ._signals import step_in_seconds


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) > 0


def _has_names(part: Any) -> bool:
    return isinstance(part, Mapping) or hasattr(part, "columns")


def are_trajectories(X: Any, t: Any) -> bool:
    """A list of vectors is one table of rows, unless the times are a list of vectors too."""
    if not _is_list(X):
        return False
    return _has_names(X[0]) or np.ndim(X[0]) == 2 or (_is_list(t) and np.ndim(t[0]) == 1)


def _length(part: Any) -> int:
    return len(next(iter(part.values()), ())) if isinstance(part, Mapping) else len(part)


def _joined(name: str, parts: Any, lengths: Sequence[int]) -> Any:
    if not _is_list(parts) or [_length(part) for part in parts] != lengths:
        raise InputError(
            f"{name} must be a list with an entry for each trajectory, of {lengths} rows"
        )
    if not _has_names(parts[0]):
        layouts = [np.shape(part)[1:] for part in parts]
    else:
        layouts = [tuple(sorted(getattr(part, "columns", part), key=str)) for part in parts]
    for number, layout in enumerate(layouts, 1):
        if layout != layouts[0]:
            raise InputError(f"trajectory {number} of {name} has other columns than the first")
    if not _has_names(parts[0]):
        return np.concatenate([np.asarray(part) for part in parts])
    columns = getattr(parts[0], "columns", parts[0])
    return {key: np.concatenate([np.asarray(part[key]) for part in parts]) for key in columns}


def joined_trajectories(X: Any, t: Any, u: Any) -> tuple[Any, Any, Any, Array]:
    """The states, the times and the inputs of all, and the number of each row's trajectory."""
    lengths = [_length(part) for part in X]
    if (step := step_in_seconds(t)) is not None:
        t = [step * np.arange(length) for length in lengths]
    times = t if t is None or isinstance(t, str) else _joined("t", t, lengths)
    inputs = None if u is None else _joined("u", u, lengths)
    return _joined("X", X, lengths), times, inputs, np.repeat(np.arange(1.0, len(X) + 1), lengths)
