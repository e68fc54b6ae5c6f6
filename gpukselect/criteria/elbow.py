"""The elbow of a falling curve: the last k whose drop stands well above the next few."""

from collections.abc import Iterable, Mapping

import numpy as np

LOOK_AHEAD = 3


def elbow(curve: Mapping[int, float], ks: Iterable[int], share: float = 1 / 3) -> int:
    """The last k whose lead over the next drops is at least `share` of the largest lead.

    Each k is judged by its neighbours alone, so the pick does not move with the top of the range.
    """
    ks = list(ks)
    if perfect := [k for k in ks if curve[k] == 0]:
        return min(perfect)
    fall = drops(curve)
    leads = {k: fall[k] - next_drop(fall, k) for k in ks if k in fall}
    if not leads:
        return min(ks)
    top = max(leads.values())
    return max(k for k, lead in leads.items() if lead >= min(top, top * share))


def drops(curve: Mapping[int, float]) -> dict[int, float]:
    """How far the curve's logarithm falls on reaching each k."""
    steps = (k for k in curve if curve[k] > 0 and curve.get(k - 1, 0) > 0)
    return {k: float(np.log(curve[k - 1] / curve[k])) for k in steps}


def next_drop(fall: Mapping[int, float], k: int) -> float:
    """The largest of the few drops after k."""
    return max(fall.get(k + step, 0.0) for step in range(1, LOOK_AHEAD + 1))


def around(ks: Iterable[int]) -> set[int]:
    """The k at which a curve must be known to judge these."""
    return {max(1, k + step) for k in ks for step in range(-1, LOOK_AHEAD + 1)}
