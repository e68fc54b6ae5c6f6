"""What the labels of each k look like on the observations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..backends.compiled.layout import padded
from ..criteria.elbow import LOOK_AHEAD
from ..data.block import Array
from ..kmeans.sample_fits import SampleFits
from .neighbours import crossings, nearest_neighbours
from .observations import Observations
from .outliers import strays
from .valleys import profiles

LEAST_ROWS = 3  # to a cluster, on average
ALWAYS_TRIED = 24  # whatever the range, so that the answer does not move with it
STEP = 1.1  # between the k that are measured beyond those
FIT_NOISE = 0.01  # a fall in log inertia that a luckier fit could make
ELBOWS = 3  # that are measured between the steps


@dataclass(frozen=True)
class Split:
    """The clusters of one k, less any that hold only a few stray rows. Arrays run over those."""

    strays: Array  # the positions of the observations that are in none of them
    shares: Array  # of the weight
    leaks: Array  # the share of its rows' nearest neighbours that are in other clusters
    contacts: Array  # the share of its links that go to its closest neighbour
    profiles: Array  # (groups, 2, bins): the rows across its border with that neighbour

    @property
    def groups(self) -> int:
        return len(self.shares)


@dataclass(frozen=True)
class Evidence:
    observations: Observations
    neighbours: Array  # of the core observations
    hidden: float  # the inertia that rounding hides, without which it would fall to nothing
    groups: Mapping[int, int] = field(default_factory=dict)  # by k, clusters that are not strays
    inertias: Mapping[int, float] = field(default_factory=dict)  # the least, by that number
    scatters: Mapping[int, float] = field(default_factory=dict)  # likewise; see `_scatter`
    splits: Mapping[int, Split] = field(default_factory=dict)  # by rising k

    @cached_property
    def skipped(self) -> set[int]:
        """The candidates that lie between the measured steps of a long range."""
        return set(_rising(self.groups)) - set(self.splits)

    @classmethod
    def of(cls, sample_fits: SampleFits) -> "Evidence":
        seen = Observations.of(sample_fits)
        neighbours = nearest_neighbours(seen.backend, seen.unrounded[seen.core])
        # Rounding hides a twelfth of each squared step.
        hidden = np.sum(seen.copies.steps.astype(float) ** 2) / 12 * sample_fits.weights.sum()
        return cls(seen, neighbours, float(hidden)).with_fits(sample_fits)

    def with_fits(self, sample_fits: SampleFits) -> "Evidence":
        """With the sample's fits measured too.

        Of the k that give the same number of groups only the least is a candidate, so stray rows
        get a centre only where a group would otherwise lose its own.
        """
        seen, groups = self.observations, dict(self.groups)
        inertias, scatters = dict(self.inertias), dict(self.scatters)
        if not (fresh := {k: fit for k, fit in sample_fits.fits.items() if k not in groups}):
            return self
        labels, numbers = dict(zip(fresh, seen.labels(fresh.values()), strict=True)), {}
        for k, fit in fresh.items():
            kept = ~strays(np.bincount(labels[k], minlength=k))
            numbers[k] = np.where(kept, kept.cumsum() - 1, -1).astype(np.int32)
            groups[k] = count = int(kept.sum())
            inertias[count] = min(inertias.get(count, np.inf), fit.inertias[kept].sum())
            scatter = _scatter(fit.inertias[kept], fit.weights[kept], self.hidden)
            scatters[count] = min(scatters.get(count, np.inf), scatter)

        ks = [k for k in _rising(groups) if LEAST_ROWS * groups[k] <= len(seen)]
        splits = {k: split for k, split in self.splits.items() if k in ks}
        new = [k for k in _worth_measuring(ks, groups, inertias) if k in fresh]
        rows = padded(seen.unrounded, seen.rows.dtype)

        def measure(k: int) -> Split:
            return _split(seen, rows, self.neighbours, numbers[k][labels[k]])

        splits |= dict(zip(new, seen.backend.each(measure, new), strict=True))
        curves = groups, inertias, scatters
        return Evidence(seen, self.neighbours, self.hidden, *curves, dict(sorted(splits.items())))


def _split(seen: Observations, rows: Array, neighbours: Array, labels: Array) -> Split:
    shares, core = np.bincount(labels + 1, seen.weights)[1:] / len(seen), labels[seen.core]
    reach = max(2, round(len(core) ** 0.5 / 1.5))
    if len(core) < len(seen):  # Clusters that only sampling made small must not leak.
        reach = min(reach, len(core) // len(shares) // 2)
    leaks, links = crossings(neighbours, core, len(shares), reach)
    links += links.T
    totals = np.maximum(links.sum(axis=1), 1e-9)
    np.fill_diagonal(links, 0)
    across = profiles(rows, seen.weights, labels, links)
    return Split(np.flatnonzero(labels < 0), shares, leaks, links.max(axis=1) / totals, across)


def sharpness(curve: Mapping[int, float], groups: Array) -> Array:
    """The fall in the curve's log on reaching each count against the largest of the next, in −1..1.

    The curve is taken as straight between the counts that were fitted, and past the last.
    """
    known = sorted(curve)
    logs = np.log([curve[count] + 1e-300 for count in known])
    falls = -np.diff(np.interp(np.arange(known[-1] + 1), known, logs), prepend=logs[0]).clip(max=0)
    falls = np.pad(falls, (0, LOOK_AHEAD), "edge")
    falls += FIT_NOISE * 100 / np.arange(len(falls)).clip(100)  # Luck moves fewer of many clusters.
    following = np.max([falls[groups + 1 + step] for step in range(LOOK_AHEAD)], axis=0)
    return np.tanh(1.5 * np.log(falls[groups] / following))


def _scatter(inertias: Array, weights: Array, hidden: float) -> float:
    """The geometric mean of the rows' clusters' variances, which a few far rows hardly move."""
    variances = (inertias + hidden * weights / weights.sum()) / weights
    floor = 1e-3 * np.average(variances, weights=weights) + 1e-300  # for a block of equal rows
    return float(np.exp(np.average(np.log(variances + floor), weights=weights)))


def _rising(groups: Mapping[int, int]) -> list[int]:
    """The k that give more groups than any smaller k, and at least two."""
    ks, most = [], 1
    for k in sorted(groups):
        if groups[k] > most:
            ks.append(k)
            most = groups[k]
    return ks


def _worth_measuring(
    ks: list[int], groups: Mapping[int, int], inertias: Mapping[int, float]
) -> list[int]:
    """All small k and, of a long run of large ones, the elbows and a few steps."""
    if len(ks) <= 2 * (ALWAYS_TRIED + LOOK_AHEAD):
        return ks
    chosen = ks[: ALWAYS_TRIED + LOOK_AHEAD]
    rest = ks[len(chosen) :]
    for k in rest:
        if k >= STEP * chosen[-1] or k == rest[-1]:
            chosen.append(k)
    sharpest = sharpness(inertias, np.array([groups[k] for k in rest])).argsort()[-ELBOWS:]
    near = {rest[at] + step for at in sharpest for step in (-1, 0, 1)}
    return sorted({*chosen, *near.intersection(ks)})
