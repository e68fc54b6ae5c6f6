"""Whether a split comes back when k-means is run again on a resample of the rows."""

from collections.abc import Sequence

import numpy as np

from ..backends.compiled.layout import Cloud
from ..backends.numpy.cpu_backend import NumpyBackend
from ..backends.protocol import Backend, Centers
from ..criteria.stability import adjusted_rands
from ..data.block import Array
from ..kmeans.seeding import seed, trials

RESAMPLES = 12
RESTARTS = 3
STEPS = 15


def refits(
    backend: Backend, rows: Array, weights: Array, ks: Sequence[int]
) -> dict[int, tuple[float, float]]:
    """By k: how well refits agree, and the mean share of the variance that they explain.

    The agreement is the mean adjusted Rand index between the most typical refit and the others.
    Each refit starts afresh on a Bayesian bootstrap (Rubin, 1981), which weights every host row by
    an exponential number. The draws are the same in every call, so the seed has no say.
    """
    cloud = Cloud.of(rows, weights)

    def refit(number: int) -> tuple[Array, Array]:
        rng = np.random.default_rng(number)
        drawn = cloud._replace(weights=weights * rng.exponential(size=len(rows)))
        runs = [seed(drawn, trials(max(ks), rng))[0] for _ in range(RESTARTS)]
        starts = Centers.stack([*(rows[run[:k]] for k in ks for run in runs), rows[:1]])
        _, inertias, found = NumpyBackend(1).descend(rows, drawn.weights, starts, STEPS)
        best = inertias[:-1].reshape(-1, RESTARTS).argmin(axis=1) + RESTARTS * np.arange(len(ks))
        return found[best], 1 - inertias[best] / (inertias[-1] or 1)

    labels, explained = zip(*backend.each(refit, range(RESAMPLES)), strict=True)
    others = [adjusted_rands(own, weights).sum(axis=1) - 1 for own in np.stack(labels, axis=1)]
    agreements = np.max(others, axis=1) / (RESAMPLES - 1)
    return dict(
        zip(
            ks,
            zip(agreements.tolist(), np.mean(explained, axis=0).tolist(), strict=True),
            strict=True,
        )
    )
