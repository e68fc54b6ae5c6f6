"""The elbow of a falling curve: the last k whose drop stands well above the next few."""

from collections.abc import Iterable, Mapping

import numpy as np

LOOK_AHEAD = 3


def elbow(curve: Mapping[int, float], ks: Iterable[int]) -> int:
    """Judged by each k's neighbours alone, so the pick does not move with the top of the range."""
    ks = list(ks)
    if perfect := [k for k in ks if curve[k] == 0]:
        return min(perfect)
    drops = {k: np.log(curve[k - 1] / curve[k]) for k in curve if k - 1 in curve and curve[k] > 0}
    sharpness = {
        k: drops[k] - max(drops.get(k + step, 0) for step in range(1, LOOK_AHEAD + 1))
        for k in ks
        if k in drops
    }
    if not sharpness:
        return min(ks)
    top = max(sharpness.values())
    return max(k for k, value in sharpness.items() if value >= min(top, top / 3))
