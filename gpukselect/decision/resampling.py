"""Whether a split comes back when k-means is run again on a resample of the rows."""

from collections.abc import Sequence

import numpy as np

from ..backends.compiled.layout import Cloud
from ..backends.numpy.cpu_backend import NumpyBackend
from ..backends.protocol import Backend, Centers
from ..criteria.stability import adjusted_rands
from ..data.block import Array
from ..kmeans.fit import host_labels
from ..kmeans.seeding import seed, trials

ROWS = 1500  # at most, in a resample
COMPARED_ROWS = 750
RESTARTS = 3
STEPS = 15


def refits(
    backend: Backend, rows: Array, weights: Array, ks: Sequence[int], count: int
) -> dict[int, tuple[float, float]]:
    """By k: how well `count` refits agree, and the mean share of the variance that they explain.

    The agreement is the mean adjusted Rand index between the most typical refit and the others.
    Each refit starts afresh on its own draw of the host rows, which varies as a fresh sample would.
    Where that takes them all, it is a Bayesian bootstrap (Rubin, 1981), which weights each row by
    an exponential number. The draws are the same in every call, so the seed has no say.
    """
    size, serial = min(len(rows), ROWS), NumpyBackend(1)

    def refit(number: int) -> tuple[list[Array], Array]:
        rng = np.random.default_rng(number)
        # The more rows are left out, the less of the variation must come from the weights.
        factors = rng.gamma(len(rows) / size, size=size)
        drawn = np.sort(rng.choice(len(rows), size, replace=False, shuffle=False))
        own = rows[drawn]
        cloud = Cloud.of(own, weights[drawn] * factors)
        runs = [seed(cloud, trials(max(ks), rng))[0] for _ in range(RESTARTS)]
        starts = Centers.stack([*(own[run[:k]] for k in ks for run in runs), own[:1]])
        found, inertias, _ = serial.descend(own, cloud.weights, starts, STEPS)
        best = inertias[:-1].reshape(-1, RESTARTS).argmin(axis=1) + RESTARTS * np.arange(len(ks))
        centers = [found.values[found.offsets[at] : found.offsets[at + 1]] for at in best]
        return centers, 1 - inertias[best] / (inertias[-1] or 1)

    centers, explained = zip(*backend.each(refit, range(count)), strict=True)
    compared = slice(None, None, -(-len(rows) // COMPARED_ROWS))

    def agreement(at: int) -> float:
        labels = host_labels(serial, rows[compared], Centers.stack(own[at] for own in centers))
        indices = adjusted_rands(labels.astype(np.int32), weights[compared].copy())
        return float(indices.sum(axis=1).max() - 1) / (count - 1)

    agreements = backend.each(agreement, range(len(ks)))
    pairs = zip(agreements, np.mean(explained, axis=0).tolist(), strict=True)
    return dict(zip(ks, pairs, strict=True))
