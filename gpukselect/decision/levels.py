"""The numbers of groups that the data supports, and how strongly."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..criteria.elbow import LOOK_AHEAD, drops, next_drop
from ..criteria.trial import Trial
from .evidence import Evidence
from .separation import Separation, separation

ALWAYS_TRIED = 24  # whatever the range, so that the answer does not move with it
MOST_TESTED = 512
LEAST_ROWS = 3  # to a group, on average
ELBOW = 1.25  # the least sharpness that counts as one
SHARPEST = 4.0  # more than this earns no more credit
DIP_TIMES_SHARPNESS = 4.5
POOLED_TIMES_SHARPNESS = 7.0
RULED_OUT = -1.0  # a dip's z-score: the border is denser than the centres
DEEP_Z = 4.0
STEADY_Z = 2.75
NEARLY = 0.75  # of enough


@dataclass(frozen=True)
class Level:
    groups: int
    sharpness: float  # the drop in log inertia at this k, over the largest of the next few
    dip: float  # the z-score of the weakest dip between k-means' own clusters
    pooled: float  # that of all their dips together
    deep: float  # that with which two fits join into this many groups, deep valleys apart
    steady: float  # that with which half the fits do so
    shown_at: int  # the least k whose clusters do so

    @property
    def by_elbow(self) -> float:
        """1 is enough. The sharper the elbow, the fainter the dips may be."""
        credit = min(self.sharpness, SHARPEST) if self.sharpness >= 1 else 0
        return self.dip * credit / DIP_TIMES_SHARPNESS

    @property
    def by_valleys(self) -> float:
        """1 is enough."""
        return max(self.deep / DEEP_Z, self.steady / STEADY_Z)

    @property
    def by_all_borders(self) -> float:
        """1 is enough, but only where no level has support: one wide gap would carry the rest."""
        credit = min(self.sharpness, SHARPEST) if self.dip > RULED_OUT else 0
        return self.pooled * credit / POOLED_TIMES_SHARPNESS

    @property
    def support(self) -> float:
        return max(self.by_elbow, self.by_valleys)

    @property
    def fading(self) -> bool:
        """Whether the valleys are well above chance, even if they are not enough."""
        return self.deep >= NEARLY * DEEP_Z

    @property
    def close(self) -> bool:
        return self.fading or self.by_elbow >= NEARLY or self.support >= 1


def find_levels(trial: Trial, evidence: Evidence) -> list[Level]:
    """One level for each number of groups, from 2 up, about which the fits say anything."""
    most = min(MOST_TESTED, len(evidence) // LEAST_ROWS)
    sharpness = _sharpness(trial, evidence)
    ks = _worth_testing([k for k in trial.fits if 1 < k <= most + 1], sharpness)
    results = trial.backend.each(lambda k: separation(evidence, trial.fits[k].means), ks)
    found = dict(zip(ks, results, strict=True))

    levels = []
    for groups in range(2, min(most, max(ks, default=1)) + 1):
        scores = {k: at.deep[groups] for k, at in found.items() if groups in at.deep}
        ranked = [*sorted(scores.values(), reverse=True), 0.0, 0.0, 0.0]
        deep, steady = ranked[1], ranked[max(2, len(scores) // 2)]
        shown_at = next((k for k, z in scores.items() if z >= min(deep, STEADY_Z)), groups)
        own = found.get(groups, Separation(0.0, 0.0, {}))
        sharp = sharpness.get(groups, 0.0)
        levels.append(Level(groups, sharp, own.dip, own.pooled, deep, steady, shown_at))
    untested = (k for k in sharpness if MOST_TESTED < k <= len(evidence) // LEAST_ROWS)
    elbows = (k for k in untested if sharpness[k] >= SHARPEST and k + LOOK_AHEAD in trial.fits)
    return levels + [Level(k, sharpness[k], 0.0, 0.0, 0.0, 0.0, k) for k in elbows]


def _sharpness(trial: Trial, evidence: Evidence) -> dict[int, float]:
    # Rounding hides a twelfth of each squared step, without which inertia would fall to nothing.
    hidden = float(np.sum(evidence.ties.steps.astype(float) ** 2)) / 12 * trial.weights.sum()
    fall = drops({k: inertia + hidden for k, inertia in trial.inertias.items()})
    return {k: fall[k] / max(next_drop(fall, k), 1e-9) for k in fall if k + 1 in fall}


def _worth_testing(ks: list[int], sharpness: Mapping[int, float]) -> list[int]:
    """All small k; beyond them the elbows, the top two, and steps of a tenth."""
    chosen: list[int] = []
    for k in ks:
        small = k <= ALWAYS_TRIED + LOOK_AHEAD or not chosen
        elbow = max(sharpness.get(k, 0), sharpness.get(k - 1, 0)) >= ELBOW
        if small or elbow or k >= 1.1 * chosen[-1] or k in ks[-2:]:
            chosen.append(k)
    return chosen
