"""Measure new rows against a model's centres. The options are those of `open_rows`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..backends.protocol import Backend, Centers
from ..data.block import Array, Block
from ..data.faults import check_total_weight, check_weights, refuse_rows
from ..data.source import columns_of, library_of
from ..data.space import Space, working_dtype
from ..partitions.catalog import as_stored
from ..partitions.kinds import is_stored
from ..partitions.opening import open_rows
from ..partitions.rowwise import Rowwise
from .model import Model


def labels(model: Model, X: Any, k: int, **options: Any) -> Any:
    """Each row's cluster."""
    task, empty = partial(_labels, model, k), np.empty(0, np.int32)
    return Rowwise(task, empty, partial(_check, model), k, **options).over(_matched(model, X))


def distances(model: Model, X: Any, k: int, **options: Any) -> Any:
    """(rows, k): the Euclidean distance to each centre, in the space that was clustered."""
    task, empty = partial(_distances, model, k), np.empty((0, k), model.space.dtype)
    return Rowwise(task, empty, partial(_check, model), k, **options).over(_matched(model, X))


def inertia(model: Model, X: Any, k: int, **options: Any) -> float:
    with open_rows(_matched(model, X), centers=k, **options) as opened:
        _check(model, opened.parts.shape[1])
        weight, _, squares = opened.parts.reduce(partial(_totals, model, k))
    check_total_weight(weight)
    return float(squares * model.space.unit**2)


def _check(model: Model, columns: int) -> None:
    if columns != model.width:
        raise ValueError(f"X has {columns} columns, but the model was fitted on {model.width}.")


def _matched(model: Model, X: Any) -> Any:
    """A table's columns are found by name, in any order and among others."""
    names = model.names
    if is_stored(X):
        return as_stored(X, names)
    if names is None or (columns := columns_of(X)) is None or tuple(map(str, columns)) == names:
        return X
    found = {str(column): column for column in columns}
    if missing := [name for name in names if name not in found]:
        raise ValueError(f"X lacks columns that the model was fitted on: {missing}.")
    wanted = [found[name] for name in names]
    return X.select(wanted) if library_of(X) == "pyarrow" else X[wanted]


def _space(model: Model, block: Block) -> Space:
    """The model's, in a type that also holds these rows."""
    space = model.space
    dtype = np.promote_types(space.dtype, working_dtype(block.values.dtype))
    return space if dtype == space.dtype else replace(space, shift=space.shift.astype(dtype))


def _labels(model: Model, k: int, backend: Backend, block: Block) -> Array:
    space = _space(model, block)
    found = backend.label(block, space, model.numbered_centers(k))
    if found is None:
        refuse_rows(block, space, model.names)
    return found[0]


def _distances(model: Model, k: int, backend: Backend, block: Block) -> Array:
    space = _space(model, block)
    found = backend.distances(block, space, model.ordered_centers(k))
    if found is None:
        refuse_rows(block, space, model.names)
    return found


def _totals(model: Model, k: int, backend: Backend, block: Block) -> Array:
    space = _space(model, block)
    if block.weights is not None:
        check_weights(block)
    summed, _ = backend.cluster_sums(block, space, Centers.stack([model.centers[k]]))
    if not np.isfinite(summed.totals.sum() + summed.sums.sum()):
        refuse_rows(block, space, model.names)
    return summed.totals.sum(axis=0)
