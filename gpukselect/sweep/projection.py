"""The leading principal directions, in which a search over many columns is cheap and less noisy."""

import numpy as np

from ..backends.protocol import Backend
from ..data.block import Array, to_host

ROWS = 4096
ITERATIONS = 3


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
