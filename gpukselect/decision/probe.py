"""For `k=None`: look for an elbow far beyond the usual range, and choose the range to report."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ..criteria.elbow import LOOK_AHEAD, around
from ..criteria.trial import Trial
from ..sweep.lloyd import Patience
from .levels import ALWAYS_TRIED, LEAST_ROWS

LIMIT = 300
PLANNED_FOR = 100  # the k for which the sample is sized
GROWTH = 1.4
BEND = 1.4  # the slope before a knee, over that after it
ZOOM = 7
ROWS = 20 * LIMIT
ROUGH = Patience(1e-2, 2)
LEAST_SHOWN = 10


def probed(trial: Trial) -> Trial:
    """With fits around the last knee up to the limit, if there is one.

    The probes go all the way, since a 10 × 10 grid of groups looks settled at 10.
    """
    top = min(LIMIT * GROWTH, len(trial) // LEAST_ROWS)
    if max(trial.fits) < ALWAYS_TRIED or top < ALWAYS_TRIED * GROWTH:
        return trial
    scout = replace(trial.thinned(ROWS), n_init=1)
    first = ALWAYS_TRIED / GROWTH
    steps = round(np.log(top / first) / np.log(GROWTH))
    ks = np.geomspace(first, top, steps + 1).round().astype(int).tolist()
    scout = scout.fitted(ks, ROUGH)
    bends = _bends(scout.inertias, ks)
    knees = [k for k, bend in bends.items() if bend >= BEND]
    if not knees:
        return trial
    # A knee between two probes bends the curve at both.
    knee = max((k for k in knees if k * GROWTH * 1.1 > knees[-1]), key=bends.__getitem__)
    while True:
        low, high = ks[ks.index(knee) - 1], ks[ks.index(knee) + 1]
        if high - low <= ZOOM:
            return trial.fitted(k for k in around(range(low, high + 1)) if k > ALWAYS_TRIED)
        ks = np.linspace(low, high, ZOOM).round().astype(int).tolist()
        ks = sorted({*ks, 2 * low - ks[1], 2 * high - ks[-2]})
        scout = scout.fitted([k for k in ks if k not in scout.fits], ROUGH)
        bends = _bends(scout.inertias, ks)
        knee = max(bends, key=bends.__getitem__)


def found_range(wanted: Iterable[int]) -> list[int]:
    """The k that get full passes: the small ones, the answer's neighbours and the alternatives."""
    best, *others = wanted
    small = max(LEAST_SHOWN, best + LOOK_AHEAD if best <= ALWAYS_TRIED else 0)
    near = range(max(1, best - LOOK_AHEAD), best + LOOK_AHEAD + 1)
    return sorted({*range(1, small + 1), *near, *others})


def _bends(inertias: Mapping[int, float], ks: list[int]) -> dict[int, float]:
    """At each inner k, the slope of log inertia on log k before it, over the slope after."""
    floor = 1e-12 * max(inertias.values(), default=0) or 1.0
    curve = np.log([inertias.get(k, 0) + floor for k in ks])
    slopes = np.maximum(-np.diff(curve) / np.diff(np.log(ks)), 1e-3)
    return dict(zip(ks[1:-1], (slopes[:-1] / slopes[1:]).tolist(), strict=True))
