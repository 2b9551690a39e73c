"""The samples of a dynamic system, which may come as one table or as several arrays."""

import datetime
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ._columns import as_array, is_from
from ._errors import InputError
from ._tables import Columns, Data, Table, columns_of, is_lazy, is_path, named_columns


def join(columns: Columns, more: Columns) -> None:
    """Puts `more` beside `columns`."""
    if columns.names and more.names and columns.rows != more.rows:
        raise InputError(f"{more.names} have {more.rows} rows, and {columns.names} {columns.rows}")
    if more.has_file:
        raise InputError("a file must hold all columns, and be the first argument")
    columns.meet(more.index, ", ".join(more.names))
    columns.blocks, columns.names = columns.blocks + more.blocks, columns.names + more.names
    columns.rows = max(columns.rows, more.rows)


def pad(columns: Columns, rows: int) -> None:
    """Lets initial values be followed by missing ones, up to so many `rows`."""
    blocks: list[Any] = columns.blocks
    if columns.rows >= rows or columns.has_file:
        return

    def padded(values: Any) -> Any:
        widths = [(0, rows - columns.rows)] + [(0, 0)] * (values.ndim - 1)
        return np.pad(values, widths, constant_values=np.nan if values.dtype.kind == "f" else -1)

    columns.blocks = [(name, padded(cells), *rest) for name, cells, *rest in blocks]
    columns.rows, columns.index = rows, None


def signals(
    data: Data, names: Sequence[str] | None, prefix: str, known: Collection[str] = ()
) -> Columns:
    """A lone vector is one signal, which is called `prefix` if nothing else names it.

    A series takes one of `names` in place of its own, unless its own is `known` as another signal.
    """
    if is_from(data, "pandas", "Series") or is_from(data, "polars", "Series"):
        label = data.name
        keeps_name = isinstance(label, str) and label != "" and (names is None or label in known)
        if keeps_name or len(names or [prefix]) == 1:
            columns = columns_of({label if keeps_name else (names or [prefix])[0]: data})
            columns.is_named = keeps_name
            return columns
    if not _is_table(data):
        array = as_array(data, prefix)
        data = array[:, np.newaxis] if array.ndim == 1 else array
        names = [prefix] if names is None and data.shape[1:] == (1,) else names
    return columns_of(data, names, prefix=prefix)


def _is_table(data: Data) -> bool:
    is_special = data is None or is_path(data) or is_lazy(data) or isinstance(data, Table)
    return is_special or hasattr(data, "columns") or named_columns(data) is not None


def as_rows(state: Data, outputs: Sequence[str], *, is_row: bool) -> Data:
    """One value of each output as a table of one row. With `is_row`, a bare vector is that too."""
    is_labelled = is_from(state, "pandas", "Series") and isinstance(
        next(iter(state.index), None), str
    )
    if is_labelled and not set(state.index).isdisjoint(outputs):
        state = state.to_dict()
    if isinstance(state, Mapping):
        return {name: [value] if np.isscalar(value) else value for name, value in state.items()}
    if np.isscalar(state) or (is_row and len(outputs) > 1 and np.shape(state) == (len(outputs),)):
        return np.atleast_2d(state)
    return state


def step_in_seconds(t: Any) -> float | None:
    """`t`, if it is one number or one duration."""
    if isinstance(t, np.timedelta64):
        t = t / np.timedelta64(1, "s")
    elif isinstance(t, datetime.timedelta):
        t = t / datetime.timedelta(seconds=1)
    return float(t) if isinstance(t, Real) else None


def add_times(columns: Columns, name: str, t: Any) -> None:
    """`t` is the times, the step between them, or their column's name."""
    if (step := step_in_seconds(t)) is not None:
        t = step * np.arange(columns.rows)
    if isinstance(t, str):
        if t.lower() != name.lower():
            raise InputError(f"the model's times are in the column {name!r}, and not {t!r}")
    elif t is not None:
        columns.add(name, t)


def are_names(y: Any) -> bool:
    is_listed = isinstance(y, list | tuple) and len(y) > 0
    return isinstance(y, str) or (is_listed and all(isinstance(name, str) for name in y))
