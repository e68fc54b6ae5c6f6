"""Measure rows against a model's centres. The options are those of `open_rows`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..backends.protocol import Backend, Centers
from ..backends.sparse_backend import for_sparse, suited
from ..data.batch import Batch
from ..data.block import Array, Block, array_module
from ..data.choice import Request
from ..data.faults import check_total_weight, check_weights, refuse_rows
from ..data.named import unpacked
from ..data.selection import Selection
from ..data.source import is_lazy, is_table
from ..data.space import Space, working_dtype
from ..io.formats import Files
from ..partitions.opening import as_input, open_rows
from ..partitions.rowwise import Rowwise
from .model import Model
from .new_rows import Reader, check_width

UNLABELLED = -1
NO_LABELS = np.empty(0, np.int32)


def labels(model: Model, X: Any, k: int, checked: bool = False, **options: Any) -> Any:
    """Each row's cluster. `checked` warns of rows that are unlike the fitted ones."""
    X = _checked_input(model, X)
    return labeller(Reader(model, k, _fills(model, X), checked), **options).over(X)


def labeller(reader: Reader, lengths: Sequence[int] | None = None, **options: Any) -> Rowwise:
    return _rowwise(reader, _labels, NO_LABELS, lengths, **options)


def distances(model: Model, X: Any, k: int, **options: Any) -> Any:
    """(rows, k): the Euclidean distance to each centre, in the space that was clustered."""
    reader, empty = Reader(model, k, False, False), np.empty((0, k), model.space.dtype)
    return _rowwise(reader, _distances, empty, **options).over(_checked_input(model, X))


def unusual(model: Model, X: Any, k: int, limit: float, **options: Any) -> Any:
    """Whether each row lies further than `limit` from every centre."""
    X = _checked_input(model, X)
    reader = Reader(model, k, _fills(model, X), False)
    return _rowwise(reader, partial(_beyond, limit), np.empty(0, bool), **options).over(X)


def measurer(reader: Reader, **options: Any) -> Rowwise:
    """Gives each row's distance to the nearest centre, or NaN if it has no label."""
    return _rowwise(reader, _nearest_distances, np.empty(0), **options)


def inertia(model: Model, X: Any, k: int, **options: Any) -> float:
    X = as_input(unpacked(X, model.names)[0])
    named = isinstance(X, Files) and model.names
    request = Request(model.fields, as_given=True) if named else None
    with open_rows(X, centers=k, request=request, **options) as opened:
        check_width(model, opened.parts.shape[1])
        weight, _, squares = opened.parts.reduce(partial(_totals, model, k))
    check_total_weight(weight)
    return float(squares * model.space.unit**2)


def _checked_input(model: Model, X: Any) -> Any:
    """A Dask collection with the wrong columns is refused now, and not when it is computed."""
    X = as_input(unpacked(X, model.names)[0], one_row=model.input_width > 1)
    if is_lazy(X) and is_table(X) and model.names:
        Selection.matching(model.names, model.preparation.categories, Batch.of(X._meta))
    elif is_lazy(X):
        from ..partitions.dask.collections import describe

        check_width(model, describe(X)[0])
    return X


def _fills(model: Model, X: Any) -> bool:
    return model.preparation.fills and (isinstance(X, Files) or is_table(X))


def _rowwise(
    reader: Reader,
    task: Callable[..., Array],
    empty: Array,
    lengths: Sequence[int] | None = None,
    **options: Any,
) -> Rowwise:
    percent = reader.model.preparation.percent
    return Rowwise(reader, partial(task, reader), empty, reader.k, percent, lengths, **options)


def _space(model: Model, block: Block) -> Space:
    """The model's, in a type that also holds these rows."""
    space = model.space
    dtype = np.promote_types(space.dtype, working_dtype(block.values.dtype))
    return space if dtype == space.dtype else replace(space, shift=space.shift.astype(dtype))


def _backend(model: Model, backend: Backend, block: Block) -> Backend:
    """Dense rows are made sparse for a sparse model, which has only some of their columns."""
    return for_sparse(backend) if model.sparse else suited(backend, block.values)


def _measured(
    reader: Reader, block: Block, space: Space, measure: Callable[[Space], Array | None]
) -> Array:
    """Blanks are rare, so a model that was fitted on none looks for them only on failure."""
    if not reader.fills and space.treatment:
        space = replace(space, treatment=replace(space.treatment, prototypes=None))
    found = measure(space)
    if found is None and reader.fills:
        space = reader.model.filling(space, reader.k)
        found = measure(space)
    if found is None:
        refuse_rows(block, space, reader.model.names)
    return found


def _except_skipped(found: Array, block: Block, blank: Any) -> Array:
    if block.weights is None:
        return found
    xp = array_module(found)
    return xp.where(xp.asarray(block.weights) > 0, found, found.dtype.type(blank))


def _labels(reader: Reader, backend: Backend, block: Block) -> Array:
    centers, space = reader.model.identified_centers(reader.k), _space(reader.model, block)
    backend = _backend(reader.model, backend, block)
    found = _measured(reader, block, space, lambda space: backend.label(block, space, centers))
    return _except_skipped(found[0], block, UNLABELLED)


def _distances(reader: Reader, backend: Backend, block: Block, space: Space | None = None) -> Array:
    centers, space = reader.model.ordered_centers(reader.k), space or _space(reader.model, block)
    backend = _backend(reader.model, backend, block)
    return _measured(reader, block, space, lambda space: backend.distances(block, space, centers))


def _nearest_distances(reader: Reader, backend: Backend, block: Block) -> Array:
    """A cap would hide the very rows that are looked for."""
    space = _space(reader.model, block)
    space = replace(space, treatment=space.treatment and space.treatment.uncapped())
    tiles = (tile for _, tile in block.tiles(max(1, 2**23 // reader.k)))
    found = [_distances(reader, backend, tile, space).min(axis=1) for tile in tiles]
    return _except_skipped(array_module(found[0]).concatenate(found).astype(float), block, np.nan)


def _beyond(limit: float, reader: Reader, backend: Backend, block: Block) -> Array:
    return _nearest_distances(reader, backend, block) > limit


def _totals(model: Model, k: int, backend: Backend, block: Block) -> Array:
    space, backend = _space(model, block), _backend(model, backend, block)
    if block.weights is not None:
        check_weights(block)
    summed, _ = backend.cluster_sums(block, space, Centers.stack([model.centers[k]]))
    if not np.isfinite(summed.totals.sum() + summed.sums.sum()):
        refuse_rows(block, space, model.names)
    return summed.totals.sum(axis=0)
