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
                one, other = sample_fits.labels([first[k], second[k]]).astype(np.int32)
                scores[split, at] = adjusted_rand(one, other, weights)
    return scores.mean(axis=0)


@kernel
def adjusted_rand(first: Array, second: Array, weights: Array) -> float:
    """Hubert and Arabie (1985), with each pair of rows counted by the product of its weights."""
    ks = np.zeros(2, np.int64)
    for i in range(len(weights)):
        ks[0], ks[1] = max(ks[0], first[i] + 1), max(ks[1], second[i] + 1)
    joint, left, right = np.zeros((ks[0], ks[1])), np.zeros(ks[0]), np.zeros(ks[1])
    both = one = other = pairs = total = 0.0
    for i in range(len(weights)):  # Each row pairs with those before it.
        a, b, weight = first[i], second[i], weights[i]
        both += weight * joint[a, b]
        one += weight * left[a]
        other += weight * right[b]
        pairs += weight * total
        joint[a, b] += weight
        left[a] += weight
        right[b] += weight
        total += weight
    chance = one * other / pairs
    room = (one + other) / 2 - chance
    return (both - chance) / room if room > 0 else 1.0


def stability_pick(values: pd.Series) -> int:
    """The largest k that is about as stable as any, since coarser levels are stable too."""
    return int(values.index[values >= values.max() - AS_STABLE][-1])
