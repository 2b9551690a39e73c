"""A Dask DataFrame, which is fitted where its partitions are."""

from functools import reduce
from typing import Any

from . import _native
from ._cluster import client_of
from ._errors import InputError
from ._model import Model
from ._tables import columns_of

#: The rows that settle which columns are used.
_FIRST_ROWS = 10_000
#: The answers that one task combines.
_FAN_IN = 8
#: What a partition needs to know, beside the question.
_PARAMETERS = (
    *("features", "ignore", "categorical", "weights", "missing", "split_by", "threads"),
    *("degree", "interactions", "functions", "ratios", "term"),
)


def as_frame(X: Any, names: list[str] | None) -> Any:
    """A Dask array gets the names that a NumPy array would."""
    if hasattr(X, "to_dask_dataframe") and X.ndim == 2:
        return X.to_dask_dataframe(columns=names or [f"x{own}" for own in range(X.shape[1])])
    if not hasattr(X, "columns"):
        raise InputError("X is a Dask collection, but neither a DataFrame nor a matrix")
    return X


def _head(partition: Any) -> Any:
    return partition.head(_FIRST_ROWS)


def _answer(
    parameters: dict[str, Any], target: str, question: bytes, partition: Any, number: int
) -> bytes:
    return _native.answer(parameters, target, question, columns_of(partition).blocks, number)


def _combine(*answers: bytes) -> bytes:
    return reduce(_native.combine, answers)


def fit(parameters: dict[str, Any], target: str, frame: Any) -> "_native._Fitted":
    """Each pass is one computation. Its tree is fixed, so no timing can change the rounding."""
    from dask.delayed import delayed

    client = client_of(parameters["executor"])
    options = {"scheduler": client or parameters["executor"]} if parameters["executor"] else {}
    partitions = frame.to_delayed()
    for partition in partitions:
        if len(first := delayed(_head)(partition).compute(**options)):
            break
    # Dask would look for its own objects and keys inside a plain dict.
    needed = delayed({name: parameters[name] for name in _PARAMETERS}, traverse=False)

    def ask(question: bytes) -> bytes:
        shared = delayed(question)
        answers = [
            delayed(_answer)(needed, target, shared, partition, number)
            for number, partition in enumerate(partitions)
        ]
        while len(answers) > 1:
            groups = (answers[at : at + _FAN_IN] for at in range(0, len(answers), _FAN_IN))
            answers = [delayed(_combine)(*group) for group in groups]
        return bytes(answers[0].compute(**options))

    return _native.fit_partitions(parameters, target, columns_of(first).blocks, ask)


def _predict(partition: Any, model: Model) -> Any:
    return partition[[]].assign(prediction=model.predict(partition))["prediction"]


def predict(model: Model, frame: Any) -> Any:
    """A lazy series."""
    return frame.map_partitions(_predict, model, meta=("prediction", "f8")).rename(model.target)
