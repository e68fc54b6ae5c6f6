"""The leading principal directions, in which a search over many columns is cheap and less noisy."""

from dataclasses import dataclass

import numpy as np

from ..backends.protocol import Backend
from ..data.block import Array, to_host

ROWS = 4096
ITERATIONS = 3
DIRECTIONS = (16, 64)  # the least and the most to search in


@dataclass(frozen=True)
class Components:
    """Principal components, the widest first, on the host."""

    mean: Array  # (columns,)
    axes: Array  # (columns, count), orthonormal; the largest entry of each is positive
    variances: Array  # (count,), along the axes


def principal_components(
    backend: Backend, rows: Array, count: int, weights: Array | None = None
) -> Components:
    """Up to `count` components of host rows, (rows, columns). The same rows give the same ones.

    The last few are rough, so ask for some to spare.
    """
    shares = np.full(len(rows), 1 / len(rows)) if weights is None else weights / weights.sum()
    mean = shares @ rows
    centred = backend.xp.asarray((rows - mean) * np.sqrt(shares)[:, None], rows.dtype)
    basis = leading_directions(backend, centred, min(count, *rows.shape), np.random.default_rng(0))
    # Those come from some of the rows, with the far ones pulled in. One step on all corrects that.
    scores = backend.product(centred, backend.xp.asarray(basis, rows.dtype))
    basis = np.linalg.qr(to_host(backend.product(centred.T, scores)))[0]
    scores = to_host(backend.product(centred, backend.xp.asarray(basis, rows.dtype)))
    variances, turns = np.linalg.eigh(scores.T.astype(np.float64) @ scores)
    axes = basis.astype(np.float64) @ turns[:, ::-1]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return Components(mean, axes, variances[::-1].clip(0))


def search_basis(backend: Backend, rows: Array, k: int, rng: np.random.Generator) -> Array | None:
    """The directions in which to search for up to k centres, or None for all the columns."""
    least, most = int(np.clip(k, *DIRECTIONS)), DIRECTIONS[1]  # k centres span fewer than k
    if min(rows.shape) <= max(2 * least, most):
        return None
    basis = leading_directions(backend, rows, most, rng)
    some = to_host(rows[:: -(-len(rows) // 512)])
    variances = (some @ basis.astype(rows.dtype)).var(axis=0, dtype=np.float64)
    order = np.argsort(-variances)
    # More groups than centres take up more directions, which all bear on what to merge.
    strong = np.count_nonzero(variances > variances[order[3]] / 4)
    return basis[:, order[: max(least, strong)]]


def leading_directions(
    backend: Backend, rows: Array, count: int, rng: np.random.Generator
) -> Array:
    """An orthonormal host basis, (columns, count), that holds most of the rows' squared length.

    Subspace iteration (Halko, Martinsson and Tropp, 2011) on rows from all through the sample.
    """
    xp = backend.xp
    rows = rows[:: -(-len(rows) // ROWS)]
    # Far rows are pulled in, or rounding would leave no direction but theirs.
    lengths = to_host(xp.linalg.norm(rows, axis=1))
    reach = 30 * (np.median(lengths) or lengths.max() or 1)
    rows = rows * xp.asarray(reach / np.maximum(lengths, reach), rows.dtype)[:, None]
    basis = rng.standard_normal((rows.shape[1], count))
    for _ in range(ITERATIONS):
        scores = backend.product(rows, xp.asarray(basis, rows.dtype))
        basis = np.linalg.qr(to_host(backend.product(rows.T, scores)))[0]
    return basis
