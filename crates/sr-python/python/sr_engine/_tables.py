"""Frames, arrays, mappings and files as named columns."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._arrow import arrow_columns, is_arrow
from ._columns import Array, Block, as_array, as_floats, column, column_if_used, is_from
from ._errors import InputError, SettingError, warn

Path: TypeAlias = str | os.PathLike[str]
#: A NumPy array, a frame of any library, a dict of columns, a `Table`, or the path of a file.
Data: TypeAlias = Any
Placeholders: TypeAlias = str | float | Sequence[str | float]


class Table:
    """A file as the command line reads it. Every method that takes data takes one."""

    def __init__(self, native: _native.FileTable) -> None:
        self._inner = native

    @property
    def names(self) -> list[str]:
        """The columns' names, in order."""
        return self._inner.names()

    def __len__(self) -> int:
        return self._inner.rows()

    def __getitem__(self, name: str) -> Array:
        """A copy of a column of numbers."""
        return self._inner.numbers(name)

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows: {self.names}>"


def read_table(
    path: Path,
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: int | str | None = None,
    sheet: int | str | None = None,
    encoding: str | None = None,
    na: Placeholders | None = None,
    pad_rows: bool = False,
) -> Table:
    """Reads text, xlsx, Parquet or npy, and finds from the contents whatever is left as `None`.

    `header` is a line or "none", and `sheet` a name or a number. Both count from 1. `na` gives
    further spellings of a missing value, and `pad_rows` says that a short row lacks its last cells.
    """
    options = {"delimiter": delimiter, "decimal": decimal, "header": header, "sheet": sheet}
    more = {"encoding": encoding, "na": na, "pad_rows": pad_rows}
    return Table(_native.FileTable(path, options | more))


@dataclass(slots=True)
class Columns:
    """Named columns of one length."""

    blocks: list[Block | _native.FileTable]
    names: list[str]
    rows: int
    #: Whether the data brought its names along.
    is_named: bool
    #: The labels that pandas gave the rows.
    index: Any = None

    @property
    def has_file(self) -> bool:
        return any(isinstance(block, _native.FileTable) for block in self.blocks)

    def meet(self, index: Any, name: str) -> None:
        """Rows pair by position, which is probably not meant if their labels are shuffled."""
        if self.index is None or index is None or self.index is index or self.index.equals(index):
            self.index = index if self.index is None else self.index
        elif len(index) == len(self.index) and index.isin(self.index).all():
            message = f"the index of {name!r} has another order, but rows are paired by position"
            warn([(None, message)])

    def add(self, name: str, values: Any) -> None:
        if name in self.names:
            raise InputError(f"the data has a column {name!r} already, and it is given again")
        block = column(name, values)
        if self.names and len(block[1]) != self.rows:
            raise InputError(
                f"{name!r} has {len(block[1])} rows and the other columns {self.rows}: "
                "inconsistent numbers of samples"
            )
        self.meet(_index_of(values), name)
        self.blocks.append(block)
        self.names, self.rows = [*self.names, name], len(block[1])

    def numbers(self, name: str) -> Array:
        for block in self.blocks:
            if isinstance(block, _native.FileTable):
                if name in block.names():
                    return block.numbers(name)
            elif len(block) == 2 and name in (names := np.atleast_1d(block[0]).tolist()):
                return block[1].reshape(self.rows, -1)[:, names.index(name)]
        raise InputError(f"the data has no column of numbers {name!r}")

    def free_name(self, wanted: str) -> str:
        while wanted in self.names:
            wanted += "_"
        return wanted

    def repeat(self, counts: Any) -> None:
        """Each row then stands as often as `counts` says."""
        blocks: list[Any] = self.blocks
        blocks = [(name, np.repeat(cells, counts, axis=0), *rest) for name, cells, *rest in blocks]
        self.blocks, self.rows = blocks, int(counts.sum())


def _index_of(values: Any) -> Any:
    return values.index if is_from(values, "pandas", "Series") else None


@lru_cache(maxsize=4)
def numbered(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{index}" for index in range(count))


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def is_lazy(data: object) -> bool:
    """Whether it is a collection of Dask."""
    return hasattr(data, "__dask_graph__")


def named_columns(data: Data) -> list[tuple[str, Any]] | None:
    """Those of a frame, a mapping or a structured array."""
    if is_from(data, "pandas", "DataFrame"):
        is_named = any(name != place for place, name in enumerate(data.columns))
        return [(str(name), values) for name, values in data.items()] if is_named else None
    if is_from(data, "polars", "DataFrame"):
        return [(values.name, values) for values in data.get_columns()]
    if isinstance(data, Mapping) and not hasattr(data, "nnz"):
        return [(str(name), values) for name, values in data.items()]
    if isinstance(data, np.ndarray) and data.dtype.names:
        return [(name, data[name]) for name in data.dtype.names]
    return arrow_columns(data) if is_arrow(data) else None


def columns_of(
    data: Data,
    names: Sequence[str] | None = None,
    *,
    owner: str = "the model",
    prefix: str = "x",
) -> Columns:
    """`names` are for data that has none, whose columns are otherwise `prefix` and a number."""
    if type(data) is not np.ndarray or data.dtype.names:
        if data is None:
            return Columns([], [], 0, is_named=False)
        if is_lazy(data):
            raise InputError("a Dask collection is not collected unasked; call .compute() first")
        if is_path(data):
            data = read_table(data)
        if isinstance(data, Table):
            return Columns([data._inner], data.names, len(data), is_named=True)
        if is_from(data, "polars", "LazyFrame"):
            data = data.collect()
        if (named := named_columns(data)) is not None:
            return _of_named(named, is_named=True)
        if is_from(data, "pandas", "DataFrame"):
            vectors = [values for _, values in data.items()]
            names = _names_for(data.shape, names, owner, prefix)
            return _of_named(list(zip(names, vectors, strict=True)), is_named=False)
    array = as_array(data, "X")
    if array.ndim != 2:
        raise InputError(
            f"X has the shape {array.shape}, and not rows and columns. Reshape your data: "
            "X.reshape(-1, 1) makes one column, and X.reshape(1, -1) one row"
        )
    names = _names_for(array.shape, names, owner, prefix)
    if array.dtype.kind not in "biuf":
        return _of_named(list(zip(names, array.T, strict=True)), is_named=False)
    return Columns([(names, as_floats(array))], names, len(array), is_named=False)


def _names_for(
    shape: tuple[int, ...], names: Sequence[str] | None, owner: str, prefix: str
) -> list[str]:
    if shape[1] == 0:
        raise InputError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if names is None:
        return [*numbered(prefix, shape[1])]
    if len(names) != shape[1]:
        raise InputError(
            f"X has {shape[1]} features, but {owner} is expecting {len(names)} features as input: "
            + ", ".join(names)
        )
    return list(names)


def _of_named(named: list[tuple[str, Any]], *, is_named: bool) -> Columns:
    # The engine refuses a repeated name or a column of another length.
    convert = column_if_used if is_named else column
    blocks = [convert(name, values) for name, values in named]
    rows = len(blocks[0][1]) if blocks else 0
    columns = Columns([*blocks], [name for name, _ in named], rows, is_named)
    for name, values in named:
        columns.meet(_index_of(values), name)
    return columns


def given_names(setting: str, names: Any, columns: Columns) -> None:
    """Refuses `names` for the columns of an array where the data has others of its own."""
    if names is not None and columns.is_named and [*names] != columns.names:
        raise SettingError(f"{setting}: the data has other names, {columns.names}", setting)


def listed(names: str | Sequence[str] | None) -> list[str] | None:
    return None if names is None else [names] if isinstance(names, str) else [*map(str, names)]
