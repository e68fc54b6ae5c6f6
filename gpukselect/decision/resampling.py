"""Whether a split comes back when k-means is run again on a resample of the rows."""

from collections.abc import Mapping

import numpy as np

from ..backends.compiled.layout import Cloud
from ..backends.numpy.cpu_backend import NumpyBackend
from ..backends.protocol import Backend, Centers
from ..criteria.stability import adjusted_rand
from ..data.block import Array
from ..kmeans.seeding import seed, trials

RESAMPLES = 12
RESTARTS = 3
STEPS = 15


def reproducibility(
    backend: Backend, rows: Array, weights: Array, labels: Mapping[int, Array]
) -> dict[int, float]:
    """By k, the mean adjusted Rand index between the host rows' labels and those of a refit.

    Each refit starts afresh on a Bayesian bootstrap (Rubin, 1981), which weights every row by an
    exponential number. The draws are the same in every call.
    """
    ks, cloud = list(labels), Cloud.of(rows, weights)

    def agreements(number: int) -> list[float]:
        rng = np.random.default_rng(number)
        drawn = cloud._replace(weights=weights * rng.exponential(size=len(rows)))
        runs = [seed(drawn, trials(max(ks), rng))[0] for _ in range(RESTARTS)]
        starts = Centers.stack(rows[run[:k]] for k in ks for run in runs)
        _, inertias, found = NumpyBackend(1).descend(rows, drawn.weights, starts, STEPS)
        best = inertias.reshape(-1, RESTARTS).argmin(axis=1) + RESTARTS * np.arange(len(ks))
        return [
            adjusted_rand(labels[k], found[at], weights) for k, at in zip(ks, best, strict=True)
        ]

    means = np.mean(list(backend.each(agreements, range(RESAMPLES))), axis=0)
    return dict(zip(ks, means.tolist(), strict=True))
