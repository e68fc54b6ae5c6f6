"""How firmly valleys separate the clusters at one k, and the groups that they join into."""

from dataclasses import dataclass

import numpy as np

from ..compiled.jit import inner, kernel
from ..data.block import Array
from .borders import BINS, borders
from .evidence import Evidence
from .valley import deep_valley, dips

# Rows at a border crowd it most. All count a little, so that a stray row does not pick the partner.
NEARNESS = np.exp(-np.arange(BINS)) + 0.03


@dataclass(frozen=True)
class Separation:
    """z-scores of the valleys between each part and its closest neighbour."""

    dip: float  # the weakest among the k clusters
    pooled: float  # those of all k together
    deep: dict[int, float]  # the weakest, by the number of parts left as the weakest are joined


def separation(evidence: Evidence, centers: Array) -> Separation:
    histograms, alive = borders(evidence, centers)
    crowding = histograms[:, :, 0] @ NEARNESS
    paired = _pair(crowding)
    scores = np.zeros(1)
    if paired.any() and alive.all():
        scores = dips(histograms, *paired.nonzero())

    # Pieces much smaller than the groups have too few rows to say anything about them.
    parts = range(alive.sum(), max(2, len(centers) // 2 - 1) - 1, -1)
    weakest = np.empty(len(parts))
    joins = _join_weakest(histograms, crowding, weakest)
    deep = dict(zip(parts, weakest[:joins].tolist(), strict=False))
    return Separation(float(scores.min()), float(scores.sum() / np.sqrt(len(scores))), deep)


@kernel
def _pair(crowding: Array) -> Array:
    """Pair each part with the one whose border with it is most crowded on both sides.

    Returns a mask in which [i, j] is set for each pair with i < j.
    """
    paired = np.zeros(crowding.shape, np.bool_)
    for i in range(len(crowding)):
        most, partner = 0.0, i
        for j in range(len(crowding)):
            here, there = crowding[i, j], crowding[j, i]
            contact = np.sqrt(here * there) + 1e-3 * (here + there)
            if contact > most:
                most, partner = contact, j
        if most > 0:
            paired[min(i, partner), max(i, partner)] = True
    return paired


@kernel
def _join_weakest(histograms: Array, crowding: Array, out: Array) -> int:
    """Keep joining the pair with the weakest valley. Write their scores, and count them."""
    k = len(crowding)
    known = np.zeros((k, k))  # each score plus 1, or 0 until it is needed
    for done in range(len(out)):
        paired, least, first, second = _pair(crowding), np.inf, 0, 0
        for i in range(k):
            for j in range(i + 1, k):
                if paired[i, j]:
                    known[i, j] = known[i, j] or 1 + deep_valley(histograms, i, j)
                    if known[i, j] < least:
                        least, first, second = known[i, j], i, j
        if least == np.inf:
            return done
        out[done] = least - 1
        _pool(histograms.reshape(k, k, -1), first, second)
        _pool(crowding.reshape(k, k, -1), first, second)
        for other in range(k):
            known[first, other] = known[other, first] = 0
    return len(out)


@inner
def _pool(table: Array, i: int, j: int) -> None:
    """Give j's borders to i."""
    for other in range(len(table)):
        outside = other != i and other != j
        for at in range(table.shape[2]):
            table[i, other, at] = (table[i, other, at] + table[j, other, at]) * outside
            table[other, i, at] = (table[other, i, at] + table[other, j, at]) * outside
            table[j, other, at] = table[other, j, at] = 0
