"""How useful each split of one continuous cloud is.

After Dolnicar and Leisch (2010), segments should come back on fresh samples. No labels say which
split of a cloud is right, so these constants are a stated preference and are not fitted.
"""

from dataclasses import dataclass

import numpy as np

from .evidence import Evidence
from .resampling import refits

MOST = 10
LEAST_SHARE = 0.02  # of the rows, in the smallest segment
PRICE = 0.006  # × k², in shares of the variance: a fourth segment must explain 4% more
UNSTEADINESS = 0.2  # × the log of the reproducibility, likewise
REFITS = 12, 64  # of every split, and of those that those few cannot tell from the best
CLOSE = 0.04  # in usefulness: two standard errors of a difference, after the few refits


@dataclass(frozen=True)
class Segmentation:
    k: int
    explained: float  # the share of the variance, leaving out stray rows
    smallest: float  # the least share of the rows
    reproducibility: float
    expected: float  # the share that refits explain, in which no one fit's luck shows

    @property
    def usefulness(self) -> float:
        steadiness = np.log(max(self.reproducibility, 0.01))
        return float(self.expected - PRICE * self.k**2 + UNSTEADINESS * steadiness)


def segmentations(evidence: Evidence) -> dict[int, Segmentation]:
    """By k, the splits into a few segments of which none is tiny."""
    ks = [
        k
        for k, split in evidence.splits.items()
        if split.groups <= MOST and split.shares.min() >= LEAST_SHARE
    ]
    return _refitted(evidence, ks, REFITS[0]) if ks else {}


def run_off(evidence: Evidence, segments: dict[int, Segmentation]) -> dict[int, Segmentation]:
    """With the closest rivals measured again on more refits, so that luck does not rank them."""
    most = max(segment.usefulness for segment in segments.values())
    rivals = [k for k, segment in segments.items() if segment.usefulness > most - CLOSE]
    return segments | _refitted(evidence, rivals, REFITS[1]) if len(rivals) > 1 else segments


def _refitted(evidence: Evidence, ks: list[int], count: int) -> dict[int, Segmentation]:
    seen, inertias = evidence.observations, evidence.inertias
    splits = {k: evidence.splits[k] for k in ks}
    # Stray rows would take centres of their own. They keep their places, and so do the draws.
    weights = seen.weights.copy()
    weights[np.concatenate([split.strays for split in splits.values()])] *= 1e-12
    found = refits(seen.backend, seen.rows, weights, [own.groups for own in splits.values()], count)
    return {
        k: Segmentation(
            k,
            1 - inertias[split.groups] / (inertias[1] or 1),
            float(split.shares.min()),
            *found[split.groups],
        )
        for k, split in splits.items()
    }


def shape(evidence: Evidence, segments: dict[int, Segmentation]) -> dict[str, float]:
    """The measurements that tell a round cloud, in which any split is as good as another."""
    seen = evidence.observations
    # One column is a line, which is no round cloud: its splits do come back.
    columns = max(2, int(np.count_nonzero(np.ptp(seen.rows, axis=0))))
    # Halving a round Gaussian explains 2/π of its widest direction, which chance makes this wide.
    expected = 2 / np.pi * (1 + np.sqrt(columns / len(seen))) ** 2 / columns
    explained = 1 - evidence.inertias.get(2, 0) / (evidence.inertias[1] or 1)
    # A round cloud's splits come back at up to about 1 / √columns + 0.1.
    lead = max(segment.reproducibility for segment in segments.values()) - columns**-0.5 - 0.1
    excesses = {"lead": max(lead, 0), "elongation": np.log(max(explained / expected, 1))}
    return {name: float(np.arcsinh(own * len(seen) ** 0.5)) for name, own in excesses.items()}
