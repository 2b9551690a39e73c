"""Arrays and series as the blocks of columns that the native module reads."""

import datetime
import numbers
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

Array: TypeAlias = NDArray[np.float64]
#: A name and its numbers; names and a matrix; or a name, codes, their levels, and whether those
#: are mere text and not declared categories, or else the first code of no use and its problem.
Block: TypeAlias = (
    tuple[str, Array]
    | tuple[list[str], Array]
    | tuple[str, NDArray[np.int64], list[str], bool]
    | tuple[str, NDArray[np.int64], list[str], int, str]
)

FLOAT = np.dtype(np.float64)


def is_from(value: object, package: str, kind: str) -> bool:
    """Whether `value` is a `package.kind`. It never imports the package."""
    return isinstance(value, getattr(sys.modules.get(package), kind, ()))


def as_array(values: Any, place: str) -> NDArray[Any]:
    """A masked cell becomes missing, where NumPy would show the value under the mask."""
    if type(values) is np.ndarray:
        array = values
    elif hasattr(values, "nnz"):
        raise TypeError(f"{place} is sparse, and only dense data is taken; use .toarray()")
    elif isinstance(values, np.ma.MaskedArray):
        is_numeric = values.dtype.kind in "biuf"
        array = np.where(values.mask, np.nan if is_numeric else np.array(None), values.data)
    else:
        try:
            array = np.asarray(values)
        except ValueError as error:
            raise InputError(f"{place}: {error}") from error
        # NumPy makes text of every cell of a list if one is text.
        if array.dtype.kind in "US" and isinstance(values, list | tuple):
            array = np.array(values, dtype=object)
    if array.dtype.kind == "c":
        raise InputError(f"{place}: Complex data not supported")
    return array


def as_floats(array: NDArray[Any]) -> Array:
    """No copy is made of doubles, in whatever order they lie."""
    if array.dtype is FLOAT and array.flags.aligned:
        return array
    return np.array(array, dtype=FLOAT, order="F")


def column(name: str, values: Any) -> Block:
    """One column, from a series or anything that NumPy makes a vector of."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype is FLOAT:
        return name, as_floats(values)
    if is_from(values, "pandas", "Series") or is_from(values, "pandas", "Index"):
        return _of_pandas(name, values)
    if is_from(values, "pandas", "Categorical"):
        return _of_codes(name, values.codes, values.categories, is_text=False)
    if is_from(values, "polars", "Series"):
        return _of_polars(name, values)
    if is_from(values, "pyarrow", "ChunkedArray") or is_from(values, "pyarrow", "Array"):
        return _of_arrow(name, values)
    array = as_array(values, f"column {name!r}")
    if array.ndim != 1:
        raise InputError(f"column {name!r} has the shape {array.shape}, and is no vector")
    if array.dtype.kind in "iu" and _would_merge(array):
        levels, codes = np.unique(array, return_inverse=True)
        return _of_codes(name, codes, levels)
    if array.dtype.kind in "biuf":
        return name, as_floats(array)
    if array.dtype.kind == "m":
        return name, array / np.timedelta64(1, "s")
    if array.dtype.kind == "M":
        return _of_cells(name, array.astype("datetime64[us]").tolist())
    return _of_cells(name, array.tolist())


def column_if_used(name: str, values: Any) -> Block:
    """The same, where a column that is neither numbers nor text fails only if it is used."""
    try:
        return column(name, values)
    except (TypeError, ValueError, NotImplementedError):
        if len(getattr(values, "shape", (0,))) != 1 or not hasattr(values, "__len__"):
            raise
        cells = values.to_pylist() if hasattr(values, "to_pylist") else list(values)
        present = [cell for cell in cells if not _is_missing(cell)]
        if not present:
            raise
    odd, problem = _oddity(present)
    codes, levels = _coded(cells, str)
    return name, codes, levels, levels.index(str(odd)), problem


def _coded(cells: list[Any], spell: Callable[[Any], str]) -> tuple[NDArray[np.int64], list[str]]:
    """The place of each cell among the distinct spellings, or -1 if it is missing; and those."""
    places: dict[str, int] = {}
    codes = [-1 if _is_missing(c) else places.setdefault(spell(c), len(places)) for c in cells]
    return np.array(codes, dtype=np.int64), list(places)


def _stranger(present: dict[int, Any]) -> tuple[int, str] | None:
    """Where text and numbers are mixed, the first row of the rarer kind, and its problem."""
    is_mostly_text = 2 * sum(map(_is_level, present.values())) > len(present)
    kind = "text" if is_mostly_text else "numbers"
    rows = (row for row, cell in present.items() if _is_level(cell) != is_mostly_text)
    return next(
        ((row, f"stands among {kind}; a column holds one or the other") for row in rows), None
    )


def _oddity(cells: list[Any]) -> tuple[Any, str]:
    """The first of `cells` that keeps them from being a column, and why it does."""
    for cell in cells:
        if not _is_level(cell) and not isinstance(cell, numbers.Real):
            return cell, f"is a {type(cell).__name__}, and neither a real number nor text"
    if stranger := _stranger(dict(enumerate(cells))):
        return cells[stranger[0]], stranger[1]
    return max(cells, key=abs), "is too large a number"


def _would_merge(integers: NDArray[Any]) -> bool:
    """Whether doubles cannot tell some of them apart, as happens to long identifiers."""
    if max(int(integers.max(initial=0)), -int(integers.min(initial=0))) <= 2**53:
        return False
    return len(np.unique(integers)) > len(np.unique(integers.astype(FLOAT)))


def _of_pandas(name: str, series: Any) -> Block:
    if series.dtype is FLOAT:
        return name, as_floats(series.values)
    if series.dtype.name == "category":
        return column(name, series.array)
    if series.dtype.kind in "biuf" and not isinstance(series.dtype, np.dtype):
        return name, as_floats(series.to_numpy(dtype=FLOAT, na_value=np.nan))
    if series.dtype.kind in "biufmc":
        return column(name, np.asarray(series))
    codes, levels = series.factorize()
    if series.dtype.kind == "M" or all(isinstance(level, str) for level in levels):
        return _of_codes(name, codes, levels)
    return _of_cells(name, series.to_numpy(dtype=object, na_value=None).tolist())


def _of_polars(name: str, series: Any) -> Block:
    polars = sys.modules["polars"]
    if series.dtype == polars.Float64:
        return name, series.to_numpy()
    if series.dtype.is_integer() and not series.null_count() and series.dtype != polars.Int128:
        return column(name, series.to_numpy())
    if series.dtype.is_numeric() or series.dtype in (polars.Boolean, polars.Null):
        return name, as_floats(series.cast(polars.Float64).to_numpy())
    if series.dtype.is_temporal() or series.dtype.is_nested() or series.dtype == polars.Object:
        return column(name, series.to_numpy())
    text = series.cast(polars.String)
    levels = text.drop_nulls().unique()
    codes = text.cast(polars.Enum(levels)).to_physical().cast(polars.Int64).fill_null(-1)
    return _of_codes(name, codes.to_numpy(), levels, is_text=series.dtype == polars.String)


def _of_arrow(name: str, array: Any) -> Block:
    types, kind = sys.modules["pyarrow"].types, array.type
    if types.is_dictionary(kind):
        block = _of_arrow(name, array.cast(kind.value_type).cast("string"))
        return (*block[:3], False) if len(block) == 4 else block
    if types.is_boolean(kind) or types.is_decimal(kind) or types.is_null(kind):
        array = array.cast("float64")
    return column(name, np.asarray(array))


def _level(value: object) -> str:
    # A category 2.0 is the level 2, as it is in a column of numbers that is declared categorical.
    if isinstance(value, bool | np.bool_ | float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return value.decode() if isinstance(value, bytes) else str(value)


def _of_codes(name: str, codes: Any, levels: Any, *, is_text: bool = True) -> Block:
    return name, np.asarray(codes, dtype=np.int64), [_level(level) for level in levels], is_text


def _is_missing(cell: object) -> bool:
    if isinstance(cell, float | np.floating):
        return bool(np.isnan(cell))
    pandas = sys.modules.get("pandas")
    return cell is None or (pandas is not None and (cell is pandas.NA or cell is pandas.NaT))


def _of_cells(name: str, cells: list[Any]) -> Block:
    """Numbers stay numbers and text is categorical. A mixture is a mistake."""
    present = {row: cell for row, cell in enumerate(cells) if not _is_missing(cell)}
    if stranger := _stranger(present):
        row, problem = stranger
        raise InputError(f"row {row + 1}, column {name!r}: {cells[row]!r} {problem}")
    if any(map(_is_level, present.values())):
        return _of_codes(name, *_coded(cells, _level))
    values = np.full(len(cells), np.nan)
    for row, cell in present.items():
        try:
            values[row] = float(cell)
        except (TypeError, OverflowError) as error:
            raise TypeError(f"row {row + 1}, column {name!r}: {error}") from error
    return name, values


def _is_level(cell: object) -> bool:
    return isinstance(cell, str | bytes) or hasattr(cell, "isoformat")
