"""Frames of any library that speaks Arrow's interfaces."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ._errors import InputError

_INTERFACES = ("__arrow_c_stream__", "__arrow_c_array__", "__dataframe__")


def is_arrow(data: object) -> bool:
    return any(hasattr(data, interface) for interface in _INTERFACES)


def arrow_columns(data: Any) -> list[tuple[str, Any]] | None:
    """Those of a frame, as PyArrow's arrays or else as series of Polars. `None` for one column."""
    if len(getattr(data, "shape", (0, 0))) != 2:
        return None
    if find_spec("pyarrow") is not None:
        if any(hasattr(data, interface) for interface in _INTERFACES[:2]):
            table = import_module("pyarrow").table(data)
        else:
            table = import_module("pyarrow.interchange").from_dataframe(data)
        return list(zip(table.column_names, table.columns, strict=True))
    if find_spec("polars") is not None:
        frame = import_module("polars").from_dataframe(data)
        return [(values.name, values) for values in frame.get_columns()]
    raise InputError(f"reading a {type(data).__name__} needs pyarrow or polars; install either")
