"""What the labels of each k look like on the observations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..compiled.layout import padded
from ..criteria.elbow import LOOK_AHEAD, drops, next_drop
from ..criteria.trial import Trial
from ..data.block import Array
from .neighbours import crossings, nearest_neighbours
from .observations import Observations
from .outliers import strays
from .valleys import profiles, thinning

LEAST_ROWS = 3  # to a cluster, on average
ALWAYS_TRIED = 24  # whatever the range, so that the answer does not move with it
STEP = 1.1  # between the k that are measured beyond those
ELBOWS = 3  # that are measured between the steps


@dataclass(frozen=True)
class Split:
    """The clusters of one k, less any that hold only a few stray rows. Arrays run over those."""

    labels: Array  # of the observations; −1 for a stray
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
    def of(cls, trial: Trial) -> "Evidence":
        seen = Observations.of(trial)
        neighbours = nearest_neighbours(seen.backend, seen.unrounded[seen.core])
        # Rounding hides a twelfth of each squared step.
        hidden = np.sum(seen.copies.steps.astype(float) ** 2) / 12 * trial.weights.sum()
        return cls(seen, neighbours, float(hidden)).with_fits(trial)

    def with_fits(self, trial: Trial) -> "Evidence":
        """With the trial's fits measured too.

        Of the k that give the same number of groups only the least is a candidate, so stray rows
        get a centre only where a group would otherwise lose its own.
        """
        seen, groups = self.observations, dict(self.groups)
        inertias, scatters = dict(self.inertias), dict(self.scatters)
        if not (fresh := {k: fit for k, fit in trial.fits.items() if k not in groups}):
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
            return self._split(rows, numbers[k][labels[k]], facing=False)

        splits |= dict(zip(new, seen.backend.each(measure, new), strict=True))
        curves = groups, inertias, scatters
        return Evidence(seen, self.neighbours, self.hidden, *curves, dict(sorted(splits.items())))

    def clear_borders(self, k: int) -> Array:
        """Whether the rows really thin out between each cluster and its closest neighbour.

        The rule's weights allow for the valleys that whole clusters show in any data. A claim
        cannot, so this counts only the rows that face each border.
        """
        rows = padded(self.observations.unrounded, self.observations.rows.dtype)
        return thinning(self._split(rows, self.splits[k].labels, facing=True).profiles)

    def _split(self, rows: Array, labels: Array, facing: bool) -> Split:
        seen = self.observations
        shares = np.bincount(labels + 1, seen.weights)[1:] / len(seen)
        reach = max(2, round(len(seen.core) ** 0.5 / 1.5))
        if len(seen.core) < len(seen):  # Clusters that only sampling made small must not leak.
            reach = min(reach, len(seen.core) // len(shares) // 2)
        leaks, links = crossings(self.neighbours, labels[seen.core], len(shares), reach)
        links += links.T
        totals = np.maximum(links.sum(axis=1), 1e-9)
        np.fill_diagonal(links, 0)
        across = profiles(rows, seen.weights, labels, links, facing)
        return Split(labels, shares, leaks, links.max(axis=1) / totals, across)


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
    fall, chosen = drops(inertias), ks[: ALWAYS_TRIED + LOOK_AHEAD]
    rest = ks[len(chosen) :]
    for k in rest:
        if k >= STEP * chosen[-1] or k == rest[-1]:
            chosen.append(k)
    rest.sort(key=lambda k: fall.get(groups[k], 0) / max(next_drop(fall, groups[k]), 1e-9))
    near = {k + step for k in rest[-ELBOWS:] for step in (-1, 0, 1)}
    return sorted({*chosen, *near.intersection(ks)})
