"""The samples of a dynamic system, which may come as one table or as several arrays."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from . import _native
from ._errors import InputError
from ._tables import Columns, Data, columns_of


def join(columns: Columns, more: Columns) -> None:
    """Puts `more` beside `columns`."""
    if columns.names and more.names and columns.rows != more.rows:
        raise InputError(f"{more.names} have {more.rows} rows, and {columns.names} {columns.rows}")
    if any(isinstance(block, _native.FileTable) for block in more.blocks):
        raise InputError("a file must hold all columns, and be the first argument")
    columns.blocks, columns.names = columns.blocks + more.blocks, columns.names + more.names
    columns.rows = max(columns.rows, more.rows)


def pad(columns: Columns, rows: int) -> None:
    """Lets initial values be followed by missing ones, up to so many `rows`."""
    blocks: list[Any] = columns.blocks
    if columns.rows >= rows or any(isinstance(own, _native.FileTable) for own in blocks):
        return

    def padded(values: Any) -> Any:
        widths = [(0, rows - columns.rows)] + [(0, 0)] * (values.ndim - 1)
        return np.pad(values, widths, constant_values=np.nan if values.dtype.kind == "f" else -1)

    columns.blocks = [(own[0], padded(own[1]), *own[2:]) for own in blocks]
    columns.rows = rows


def signals(data: Data, names: Sequence[str] | None, prefix: str) -> Columns:
    """A lone vector is one signal, which is called `prefix` if nothing else names it."""
    columns = columns_of(data, names, prefix=prefix, takes_vector=True)
    if names is None and not columns.is_named and len(columns.names) == 1:
        return columns_of(data, [prefix], takes_vector=True)
    return columns


def add_times(columns: Columns, name: str, t: Any) -> None:
    """`t` is the times, or the step between them."""
    if isinstance(t, Real):
        t = float(t) * np.arange(columns.rows)
    if t is not None and not isinstance(t, str):
        columns.add(name, t)
