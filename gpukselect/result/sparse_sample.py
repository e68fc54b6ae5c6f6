"""What plots and descriptions ask of a sample of sparse rows, which is too wide to make dense."""

import numpy as np

from ..backends.numpy.cpu_backend import NumpyBackend
from ..backends.sparse_backend import SparseBackend
from ..data.block import Array, Block
from ..data.space import Space
from ..data.sparse_rows import SparseRows, stacked
from ..data.working_rows import WorkingRows
from ..kmeans.projection import Components, principal_components
from ..kmeans.sparse_sweep import leading_axes
from ..partitions.local import Local


def coordinates(rows: WorkingRows, axes: Array) -> Array:
    """(rows, axes): the rows' products with `axes`, of shape (axes, columns)."""
    with NumpyBackend(None) as backend:
        origin = np.zeros(len(axes))
        return SparseBackend(backend).project(_block(rows), _plain(rows), axes, origin, float)


def sparse_components(rows: WorkingRows, count: int, shares: Array) -> tuple[Components, float]:
    """As `principal_components`, with the total variance. The rows' `shares` add up to 1."""
    with NumpyBackend(None) as backend:
        block, space = _block(rows, shares), _plain(rows)
        moments, rng = SparseBackend(backend).moments(block, space), np.random.default_rng(0)
        basis = leading_axes(Local(backend, block), space, moments.mean, 1.0, count, rng)
        inner = principal_components(backend, coordinates(rows, basis), count, shares)
    components = Components(moments.mean, basis.T @ inner.axes, inner.variances)
    return components, float(moments.variance.sum())


def narrowed(rows: WorkingRows, centers: Array, spare: int = 0) -> tuple[Array, Array]:
    """Both, dense in the centres' directions and `spare` leading ones. No row changes cluster."""
    axes = centers
    if spare:
        leading, _ = sparse_components(rows, spare, np.full(len(rows), 1 / len(rows)))
        axes = np.vstack([axes, leading.axes.T])
    axes = np.linalg.qr(axes.T)[0].T
    return coordinates(rows, axes), centers @ axes.T


def distances_to(rows: WorkingRows, centers: Array) -> Array:
    """(rows, centres)."""
    with NumpyBackend(None) as backend:
        found = SparseBackend(backend).distances(_block(rows), _plain(rows), centers)
    assert found is not None  # The fit has checked every row.
    return found


def with_points(rows: WorkingRows, points: Array) -> WorkingRows:
    """With a few dense points as further rows."""
    stored, none = SparseRows.of_dense(points), np.zeros(len(points))
    leans = none if rows.shift is None else points @ rows.shift
    terms = np.vecdot(points, points), none, leans, rows.shift
    return stacked(
        [rows, WorkingRows(stored.data, stored.indices, stored.indptr, rows.width, *terms)]
    )


def _block(rows: WorkingRows, weights: Array | None = None) -> Block:
    return Block(rows, weights)  # type: ignore[arg-type]


def _plain(rows: WorkingRows) -> Space:
    return Space.identity(rows.width, rows.dtype)
