"""How firmly valleys separate the clusters at one k, and the groups that they join into."""

from dataclasses import dataclass

import numpy as np

from ..data.block import Array
from .borders import BINS, borders
from .evidence import Evidence
from .valley import deep_valley, dips, profile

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
    pairs = _closest(crowding)
    scores = np.zeros(1)
    if pairs and alive.all():
        scores = dips(np.array([profile(histograms, i, j) for i, j in pairs]))

    deep: dict[int, float] = {}
    known: dict[tuple[int, int], float] = {}
    # Pieces much smaller than the groups have too few rows to say anything about them.
    for parts in range(alive.sum(), max(2, len(centers) // 2 - 1) - 1, -1):
        if not pairs:
            break
        known = {p: known[p] if p in known else deep_valley(profile(histograms, *p)) for p in pairs}
        i, j = min(known, key=known.__getitem__)
        deep[parts] = known[i, j]
        for table in histograms, crowding:
            _join(table, i, j)
        known = {pair: z for pair, z in known.items() if i not in pair and j not in pair}
        pairs = _closest(crowding)
    return Separation(float(scores.min()), float(scores.sum() / np.sqrt(len(scores))), deep)


def _closest(crowding: Array) -> list[tuple[int, int]]:
    """Each part, paired with the one whose border with it is most crowded on both sides."""
    contact = np.sqrt(crowding * crowding.T) + 1e-3 * (crowding + crowding.T)
    partners = enumerate(contact.argmax(axis=1).tolist())
    return sorted({(min(i, j), max(i, j)) for i, j in partners if contact[i, j] > 0})


def _join(table: Array, i: int, j: int) -> None:
    """Pool j's borders with i's."""
    table[i] += table[j]
    table[:, i] += table[:, j]
    table[i, i] = table[j] = table[:, j] = 0
