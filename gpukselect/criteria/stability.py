"""How alike the clusters are when fitted on two halves of the rows. Higher is better."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..backends.compiled.jit import kernel
from ..data.block import Array
from ..kmeans.sample_fits import SampleFits
from ..messages.progress import track

SPLITS = 5
ROWS = 4096
ROWS_PER_CLUSTER = 40
RESTARTS = 3
AS_STABLE = 0.02


def stabilities(sample_fits: SampleFits, ks: Sequence[int]) -> Array:
    """The mean adjusted Rand index between the labels that the halves' centres give the rows."""
    sample_fits = replace(
        sample_fits.thinned(max(ROWS, ROWS_PER_CLUSTER * max(ks))), n_init=RESTARTS
    )
    weights = sample_fits.weights / sample_fits.weights.mean()
    scores = np.full((SPLITS, len(ks)), np.nan)
    for split in track(range(SPLITS), SPLITS):
        order = sample_fits.rng.permutation(len(sample_fits))
        first, second = (sample_fits.subset(order[start::2]).fitted(ks).fits for start in (0, 1))
        for at, k in enumerate(ks):
            if k > 1 and k in first and k in second:
                labelings = sample_fits.labels([first[k], second[k]]).astype(np.int32)
                scores[split, at] = adjusted_rands(labelings, weights)[0, 1]
    return scores.mean(axis=0)


@kernel
def adjusted_rands(labelings: Array, weights: Array) -> Array:
    """The index of Hubert and Arabie (1985) between each two of (labelings, rows).

    A pair of rows counts by the product of its weights.
    """
    k, total, alone = 0, 0.0, 0.0
    for i in range(len(weights)):
        total, alone = total + weights[i], alone + weights[i] ** 2
        for a in range(len(labelings)):
            k = max(k, labelings[a, i] + 1)
    # The weight of the pairs of rows that both labelings put together.
    pairs, out = (
        np.zeros((len(labelings), len(labelings))),
        np.ones((len(labelings), len(labelings))),
    )
    for a in range(len(labelings)):
        for b in range(a + 1):
            joint, both = np.zeros((k, k)), 0.0
            for i in range(len(weights)):  # Each row pairs with those before it.
                both += weights[i] * joint[labelings[a, i], labelings[b, i]]
                joint[labelings[a, i], labelings[b, i]] += weights[i]
            pairs[a, b] = both
        for b in range(a):
            chance = pairs[a, a] * pairs[b, b] / ((total**2 - alone) / 2)
            room = (pairs[a, a] + pairs[b, b]) / 2 - chance
            out[a, b] = out[b, a] = (pairs[a, b] - chance) / room if room > 0 else 1.0
    return out


def stability_pick(values: pd.Series) -> int:
    """The largest k that is about as stable as any, since coarser levels are stable too."""
    return int(values.index[values >= values.max() - AS_STABLE][-1])
