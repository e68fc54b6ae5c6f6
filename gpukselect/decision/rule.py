"""The one rule: from the measurements at each k to how strongly the data supports it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..data.block import Array
from . import weights
from .evidence import ALWAYS_TRIED, Evidence
from .measurements import measurements
from .segments import LEAST_SHARE, Segmentation, run_off, segmentations, shape
from .valleys import filled_in, thinning

CLAIM = 0.8  # the chance at which groups are claimed, since a false claim misleads the most
BLUR = 2.0  # × the vagueness: the standard deviation of the blur, in log k
WIDEST_BLUR = 0.25  # A wider one would flatten the chances, and leave the range's ends to decide.
INDIFFERENCE = 0.02  # a difference in usefulness that makes one split e times as likely
NOTABLE = 0.02  # the least support of an alternative, as a share of the best
TRACE = 1e-3
CONTINUITY = 10  # times the support that another k needs to replace a previous model's


@dataclass(frozen=True)
class Support:
    evidence: Evidence
    by_k: Mapping[int, float]  # at the k that were measured, and at 1
    grouped: bool  # whether the rows fall into groups
    segments: Mapping[int, Segmentation] = field(default_factory=dict)  # if they do not
    points: int = 0  # where the rows are copies of a few points, how many
    displaced: int = 0  # the k that would be the best, but for a previous model's

    @property
    def best(self) -> int:
        """The data's own answer, whatever range was asked for."""
        return max(self.by_k, key=self.by_k.__getitem__)

    def at(self, ks: Sequence[int]) -> Array:
        """The support of any fitted k. One that lies between measured steps has theirs.

        The rule cannot rank the k that it all but rules out, so those get a trace of support, the
        more the nearer they are to the answer.
        """
        known, asked = sorted(self.by_k), np.array(ks)
        supports = np.interp(asked, known, [self.by_k[k] for k in known], right=0)
        supports *= np.isin(asked, [*known, *self.evidence.skipped])
        nearness = np.minimum(asked / self.best, self.best / asked)
        return np.maximum(supports, nearness * np.where(supports > 0, TRACE, TRACE**2))

    def favouring(self, k: int) -> "Support":
        """With the prior odds that an earlier answer still holds, where those make it the best."""
        if k in (1, self.best) or CONTINUITY * self.by_k.get(k, 0) <= self.by_k[self.best]:
            return self
        odds = {own: value * (CONTINUITY if own == k else 1) for own, value in self.by_k.items()}
        scale = sum(self.by_k.values()) / sum(odds.values())
        by_k = {own: value * scale for own, value in odds.items()}
        return replace(self, by_k=by_k, displaced=self.best)

    def ranked(self, ks: Sequence[int]) -> list[int]:
        """Best first."""
        return [ks[at] for at in np.argsort(-self.at(ks), kind="stable")]


def support_for(evidence: Evidence) -> Support:
    """Each k's support is the chance that it is the answer: as groups, as segments, or as 1."""
    if support := _as_points(evidence):
        return support
    if not evidence.splits:
        return Support(
            evidence, {1: 1.0 if len(evidence.observations.distinct) == 1 else TRACE}, False
        )
    ks, measured = list(evidence.splits), measurements(evidence)
    chances = softmax(score(measured, weights.COUNT))
    chance = logistic(score(expected(measured, chances), weights.GROUPS))
    as_groups = chance * blurred(np.array(ks), measured, chances)
    best = int(as_groups.argmax())
    if chance >= CLAIM and not filled_in(evidence.splits[ks[best]].profiles).all():
        levels = _coarser_levels(evidence, measured, best)
        supports = np.maximum(as_groups, levels * 2 * NOTABLE * as_groups.max())
        return Support(evidence, {1: 0.0, **dict(zip(ks, supports.tolist(), strict=True))}, True)

    # Groups that cannot be claimed may still be the best segments, unless one is tiny.
    sizeable = [split.shares.min() >= LEAST_SHARE for split in evidence.splits.values()]
    supports, is_round = as_groups * sizeable, 1.0
    if segments := segmentations(evidence):
        is_round = logistic(score(shape(evidence, segments), weights.ROUND))
        if max(chance, is_round) < 0.5:  # Usefulness decides.
            segments = run_off(evidence, segments)
        useful = np.array([segment.usefulness for segment in segments.values()])
        # Where groups are more likely than not, the likeliest count is the most useful too.
        cloud = 1 - chance if chance < 0.5 else TRACE
        supports[np.isin(ks, list(segments))] += cloud * softmax(useful / INDIFFERENCE)
        supports *= 1 - is_round
    by_k = {1: (1 - chance) * is_round, **dict(zip(ks, supports.tolist(), strict=True))}
    return Support(evidence, by_k, False, segments)


def score(measured: Mapping[str, Any], weighing: Mapping[str, float]) -> Any:
    terms = {"constant": 1.0, **measured}
    return sum(weight * terms[name] for name, weight in weighing.items())


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def logistic(odds: float) -> float:
    return float(1 + np.tanh(odds / 2)) / 2


def expected(measured: Mapping[str, Array], chances: Array) -> dict[str, float]:
    return {name: float(values @ chances) for name, values in measured.items()}


def blurred(ks: Array, measured: Mapping[str, Array], chances: Array) -> Array:
    """Share each k's chance with the k near it, the more so the vaguer its clusters are.

    Among 20 vague topics the highest single chance is one fit's luck, and the middle is steady.
    """
    widths = (BLUR * measured["vagueness"]).clip(1e-6, WIDEST_BLUR)
    kernels = np.exp(-0.5 * (np.log(ks / ks[:, None]) / widths[:, None]) ** 2)
    spans = np.gradient(ks) if len(ks) > 1 else np.ones(1)  # how many k each one stands for
    return (chances * spans / (kernels @ spans)) @ kernels


def _coarser_levels(evidence: Evidence, measured: Mapping[str, Array], best: int) -> Array:
    """Which k give families of the groups: they have an elbow, and a valley at every border."""
    splits, levels = list(evidence.splits.values()), np.zeros(len(evidence.splits))
    for at in np.flatnonzero(measured["elbow"][:best] > 0.3):
        levels[at] = thinning(splits[at].profiles).all()
    return levels


def _as_points(evidence: Evidence) -> Support | None:
    """Many copies of a few points have no scatter to measure. Each point is a group."""
    copies = evidence.observations.copies
    points, usual = len(copies.counts), float(np.median(copies.counts))
    few = 1 < points <= min(ALWAYS_TRIED, 2 * usual) and usual >= 2
    if not few or (copies.by_rounding and points > 2):
        return None
    return Support(evidence, {1: 0.0, points: 1 - 1 / usual}, True, points=points)
