"""A Dask DataFrame, which is fitted where its partitions are."""

from functools import reduce
from typing import Any

import numpy as np

from . import _native
from ._cluster import client_of
from ._errors import InputError
from ._model import Model, as_vector
from ._tables import Columns, columns_of

#: The rows that settle which columns are used.
_FIRST_ROWS = 10_000
#: The answers that one task combines.
_FAN_IN = 8
#: What a partition needs to know, beside the question.
_PARAMETERS = (
    *("features", "ignore", "categorical", "weights", "missing", "split_by", "threads"),
    *("degree", "interactions", "functions", "ratios", "term"),
)


def _blocks(data: Any, *, is_paired: bool) -> list[Any]:
    """The runs of whole rows of a frame, a series or an array.

    Dask's optimiser joins more partitions the fewer columns are read, so it would part a pair.
    """
    if hasattr(data, "chunks"):
        whole_rows = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
        return list(whole_rows.to_delayed().ravel())
    if not hasattr(data, "map_partitions") or not hasattr(data, "index"):
        raise InputError(f"a {type(data).__name__} of Dask is no DataFrame, series or array")
    return list(data.to_delayed(optimize_graph=not is_paired))


def _check_pair(X: Any, y: Any, number: int) -> None:
    if y is None:
        return
    if len(X) != len(y) or (
        hasattr(X, "index") and hasattr(y, "index") and not X.index.equals(y.index)
    ):
        raise InputError(f"partition {number} has other rows in X than in y; put y into X's frame")


def _head(X: Any, y: Any, number: int) -> tuple[Any, Any]:
    _check_pair(X, y, number)
    first = slice(_FIRST_ROWS)
    return getattr(X, "iloc", X)[first], None if y is None else getattr(y, "iloc", y)[first]


def _answer(recipe: tuple[Any, ...], question: bytes, X: Any, y: Any, number: int) -> bytes:
    parameters, names, target = recipe
    _check_pair(X, y, number)
    columns = columns_of(X, names)
    if y is not None:
        columns.add(target, as_vector(y))
    return _native.answer(parameters, target, question, columns.blocks, number)


def _combine(*answers: bytes) -> bytes:
    return reduce(_native.combine, answers)


class Partitions:
    """Those of `X`, each with that of `y` if there is one."""

    def __init__(self, X: Any, y: Any, executor: Any) -> None:
        blocks = _blocks(X, is_paired=y is not None)
        targets = [None] * len(blocks) if y is None else _blocks(y, is_paired=True)
        if len(targets) != len(blocks):
            raise InputError(f"X has {len(blocks)} partitions, and y {len(targets)}")
        self._parts = list(zip(blocks, targets, range(len(blocks)), strict=True))
        self._options = {} if executor is None else {"scheduler": client_of(executor) or executor}

    def first_rows(self) -> tuple[Any, Any]:
        from dask.delayed import delayed

        for part in self._parts:
            X, y = delayed(_head)(*part).compute(**self._options)
            if len(X):
                break
        return X, y

    def fit(
        self, parameters: dict[str, Any], first: Columns, names: list[str], target: str
    ) -> "_native._Fitted":
        """Each pass is one computation. Its tree is fixed, so no timing can change the rounding."""
        from dask.delayed import delayed

        needed = {name: parameters[name] for name in _PARAMETERS}
        in_X = first.names if self._parts[0][1] is None else names
        # Dask would look for its own objects and keys inside a plain tuple.
        recipe = delayed((needed, in_X, target), traverse=False)

        def ask(question: bytes) -> bytes:
            shared = delayed(question)
            answers = [delayed(_answer)(recipe, shared, *part) for part in self._parts]
            while len(answers) > 1:
                groups = (answers[at : at + _FAN_IN] for at in range(0, len(answers), _FAN_IN))
                answers = [delayed(_combine)(*group) for group in groups]
            return bytes(answers[0].compute(**self._options))

        return _native.fit_partitions(parameters, target, first.blocks, ask)


def _predict(partition: Any, model: Model) -> Any:
    return partition[[]].assign(prediction=model.predict(partition))["prediction"]


def predict(model: Model, X: Any) -> Any:
    """A lazy series, or for a matrix a lazy vector."""
    if hasattr(X, "chunks"):
        return X.rechunk({1: -1}).map_blocks(model.predict, drop_axis=1, meta=np.empty(0))
    return X.map_partitions(_predict, model, meta=("prediction", "f8")).rename(model.target)
