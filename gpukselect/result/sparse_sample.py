"""What plots and descriptions ask of a sample of sparse rows, which is too wide to make dense."""

import numpy as np

from ..backends.numpy.cpu_backend import NumpyBackend
from ..backends.sparse_backend import SparseBackend
from ..data.block import Array, Block
from ..data.space import Space
from ..data.sparse_rows import SparseRows, stacked
from ..data.working_rows import WorkingRows
from ..kmeans.projection import Components, principal_components
from ..kmeans.truncated_svd import leading_basis
from ..partitions.local import Local


def coordinates(rows: WorkingRows, axes: Array) -> Array:
    """(rows, axes): the rows' products with `axes`, of shape (axes, columns)."""
    with NumpyBackend(None) as backend:
        origin = np.zeros(len(axes))
        return SparseBackend(backend).project(_block(rows), _plain(rows), axes, origin, float)


def sparse_components(rows: WorkingRows, count: int, shares: Array) -> tuple[Components, float]:
    """As `principal_components`, with the total variance. The rows' `shares` add up to 1."""
    with NumpyBackend(None) as backend:
        block, rng = _block(rows, shares), np.random.default_rng(0)
        moments = SparseBackend(backend).moments(block, _plain(rows))
        basis = leading_basis(Local(backend, block), moments, count, len(rows.data), rng)
        scores = basis.coordinates(backend, block, np.zeros(len(basis.axes)), float)
        inner = principal_components(backend, scores, count, shares)
    axes = basis.lifted(inner.axes.T)
    axes *= np.where(axes.max(axis=1) < -axes.min(axis=1), -1, 1)[:, None]
    components = Components(moments.mean, axes.T, inner.variances)
    return components, float(moments.variance.sum())


def leading_axes(rows: WorkingRows, count: int) -> Array:
    """(count, columns): the directions in which the rows spread most."""
    return sparse_components(rows, count, np.full(len(rows), 1 / len(rows)))[0].axes.T


def narrowed(rows: WorkingRows, centers: Array, spare: int) -> tuple[Array, Array]:
    """Both, dense in the centres' directions and `spare` leading ones. No row changes cluster."""
    lines = np.vstack([centers, leading_axes(rows, spare)])
    # An orthonormal basis comes from the products of these lines far sooner than by QR.
    lengths = np.linalg.norm(lines, axis=1, keepdims=True)
    lines /= np.where(lengths > 0, lengths, 1)
    sizes, turns = np.linalg.eigh(lines @ lines.T)
    turns = turns / np.sqrt(np.where(sizes > 1e-14 * sizes[-1], sizes, np.inf))
    return coordinates(rows, lines) @ turns, centers @ lines.T @ turns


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
