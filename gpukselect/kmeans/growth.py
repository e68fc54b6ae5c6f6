"""Fit a large k by splitting the clusters of a smaller one.

A row is measured only against the centres nearest to its own, and only where a centre has moved,
so a step costs the same at any k. Swaps of a merge for a split take the place of restarts.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ..backends.compiled.layout import padded
from ..backends.compiled.simd import SPAN
from ..backends.formulas import SAME_POINT
from ..backends.protocol import Backend, Centers
from ..data.block import Array, Block, to_host
from ..data.space import Space
from ..messages.progress import track
from . import cluster_kernels as kernels
from .cluster_kernels import CANDIDATES, Labelled, Members
from .fit import Fit, host_labels
from .lloyd import StoppingRule

FACTOR = 1.5  # by which one step may multiply the clusters
REPAIRS = 24  # steps at one k that may swap, and as many again to fill empty clusters
STALE = 0.05  # a split is judged again once its centre's move gains this share of what it would
MISFIT = 2  # × the median squared distance, beyond which a row may be in the wrong cluster
TASK_VALUES = 2**18  # of the rows that one task reads, at least
MOST_TASKS = 64


def grow(
    backend: Backend,
    block: Block,
    space: Space,
    start: Array,
    ks: Sequence[int],
    stopping: StoppingRule,
) -> Iterator[tuple[int, Fit]]:
    """The fit at each of the rising `ks`, from fewer centres, until the distinct rows run out."""
    clusters = _Clusters(backend, block, space, start, ks[-1])
    clusters.improve(len(start), stopping.tolerance, splitting=False)
    for k in track(ks, len(ks)):
        while (count := clusters.count) < k:
            steps = np.ceil(np.log(k / count) / np.log(FACTOR))
            size = min(k, int(np.ceil(count * (k / count) ** (1 / steps))))
            clusters.improve(size, stopping.tolerance)
            if clusters.count == count:
                return
        swapping = True
        for step in range(1, REPAIRS + stopping.passes + 1):
            before = clusters.inertias.sum()
            if not (
                clusters.improve(k, stopping.tolerance, swapping) or clusters.relabel_misfits()
            ):
                break
            # A split is judged on a few rows. In many columns it can promise more than it gives.
            swapping &= step < REPAIRS and clusters.inertias.sum() < before
        for _ in range(REPAIRS):
            if clusters.masses.all():
                yield k, clusters.fit()
                break
            clusters.improve(k, tolerance=0.0)  # An empty cluster costs nothing to merge.


class _Clusters:
    """A labeling of host rows that changes in place. Arrays have room for `most` clusters."""

    def __init__(
        self, backend: Backend, block: Block, space: Space, start: Array, most: int
    ) -> None:
        rows, weights = to_host(block.values), to_host(block.weights)
        labels = host_labels(backend, block.values, Centers.stack([start]))[0].astype(np.int32)
        self.backend, self.space, self.columns = backend, space, rows.shape[1]
        rows = padded(rows, rows.dtype) if self.columns % SPAN else np.ascontiguousarray(rows)
        size, width = rows.shape
        self.data = Labelled(rows, weights, labels, np.empty(size))
        self.members = Members(np.empty(size, np.int64), np.empty(most + 1, np.int64))
        self.count = len(start)
        self.centers, self.sums = np.zeros((most, width), rows.dtype), np.zeros((most, width))
        self.neighbours = np.zeros((most, CANDIDATES), np.int64)
        self.halves = np.zeros((most, 2, width), rows.dtype)
        self.gains = np.full(most, np.nan)  # of each cluster's split; NaN until it is found
        self.centers[: self.count, : self.columns] = start
        self._regroup()
        self._step(self._relist(np.arange(self.count)))

    def fit(self) -> Fit:
        every, data = np.arange(self.count), self.data
        distances = self._totals(data.weights * np.sqrt(data.squared))
        centers = self.centers[: self.count, : self.columns].astype(np.float64)
        real = self.inertias > SAME_POINT * self.masses * np.vecdot(centers, centers)
        return Fit(centers, self.masses, self._means(every), distances * real, self.inertias * real)

    def improve(self, size: int, tolerance: float, splitting: bool = True) -> bool:
        """One step: move centres, split up to `size` clusters, swap, and relabel the rows nearby.

        Returns whether anything changed. Without `splitting` it is a step of Lloyd's algorithm.
        """
        moved = self._move(tolerance)
        best = self._by_gain() if splitting else moved[:0]
        parents = best[: size - self.count]
        split, freed, kept = self._swaps(best, len(parents), tolerance).T
        self._merge(freed, kept)
        children = self.count + np.arange(len(parents))
        self.count += len(parents)
        near = self._split(np.r_[parents, split], np.r_[children, freed], kept)
        near = np.union1d(near, self.neighbours[moved])
        if len(near):
            self._step(near)
        return len(near) > 0

    def relabel_misfits(self) -> bool:
        """Measure the worst-fitted rows against every centre, and return whether any moved.

        A stray row's own group need not be a neighbour of the cluster that it was left in.
        """
        rows, _, labels, squared = self.data
        far = np.flatnonzero(squared > MISFIT * np.median(squared))
        far = far[np.argsort(-squared[far], kind="stable")[: len(rows) * CANDIDATES // self.count]]
        if not len(far):
            return False
        centers = Centers.stack([self.centers[: self.count, : self.columns]])
        found = host_labels(self.backend, rows[far, : self.columns], centers)[0]
        before = labels[far]
        # Where the nearest centre is listed, the row is only waiting for the next step.
        stray = (self.neighbours[before] != found[:, None]).all(axis=1)
        if stray.any():
            labels[far[stray]] = found[stray]
            changed = np.union1d(before[stray], found[stray])
            self.gains[changed] = np.nan
            self._regroup()
            self._step(changed)
        return bool(stray.any())

    def _move(self, tolerance: float) -> Array:
        """Move centres to their means where the last step left a gain, and return which."""
        touched = self.touched
        means = self.space.admit(self._means(touched))
        shifts = means - self.centers[touched, : self.columns]
        gains = self.masses[touched] * np.vecdot(shifts, shifts)
        if gains.sum() <= tolerance * self.inertias[touched].sum():
            return touched[:0]
        moving = gains > tolerance * self.inertias[touched] / 2
        self.centers[touched[moving], : self.columns] = means[moving]
        self.gains[touched[gains > STALE * self.gains[touched]]] = np.nan
        return touched[moving]

    def _swaps(self, best: Array, taken: int, tolerance: float) -> Array:
        """(swaps, 3): a cluster to split and two to merge, wherever that lowers the inertia.

        `best` lists the clusters by the gain of a split, and the first `taken` are split anyway.
        """
        used, waiting = set(best[:taken].tolist()), iter(best[taken:].tolist())
        (costs, partners), swaps, saved = self._merges(), [], 0.0
        for a in np.argsort(costs, kind="stable").tolist():
            if used & (pair := {a, b := int(partners[a])}):
                continue
            parent = next((c for c in waiting if c not in used and c not in pair), None)
            if parent is None or self.gains[parent] <= costs[a]:
                break
            used |= {parent, a, b}
            swaps.append((parent, a, b))
            saved += self.gains[parent] - costs[a]
        found = np.array(swaps, np.int64).reshape(-1, 3)
        disturbed = self.inertias[np.unique(self.neighbours[found])].sum()
        return found if swaps and saved > tolerance * disturbed else found[:0]

    def _merge(self, freed: Array, kept: Array) -> None:
        if len(freed):
            self.sums[kept] += self.sums[freed]
            self.masses[kept] += self.masses[freed]
            self.centers[kept, : self.columns] = self.space.admit(self._means(kept))
            renamed = np.arange(self.count, dtype=np.int32)
            renamed[freed] = kept
            self.data.labels[:] = renamed[self.data.labels]
            self._regroup()

    def _split(self, parents: Array, children: Array, merged: Array) -> Array:
        """Place the halves' centres, and return the clusters near those or the `merged`."""
        for side, clusters in enumerate((parents, children)):
            halves = self.halves[parents, side, : self.columns]
            self.centers[clusters, : self.columns] = self.space.admit(halves)
        changed = np.r_[parents, children, merged]
        self.gains[changed] = np.nan
        near = self._relist(changed)
        self._relist(np.setdiff1d(near, changed))
        # The rows of both halves are still the parent's, however far away the child is.
        apart = (self.neighbours[parents] != children[:, None]).all(axis=1)
        self.neighbours[parents[apart], -1] = children[apart]
        return near

    def _step(self, clusters: Array) -> None:
        """Relabel the rows of these clusters, and bring the sums up to date."""
        data, before = self.data, self.data.labels.copy()
        arrays = data, self.members, self.centers, self.neighbours, self.sums
        self._in_tasks(lambda some: kernels.reassign(some, *arrays), clusters)
        self._regroup()
        order = self.members.order
        moved = order[(data.labels != before)[order]]
        targets = data.labels[moved]

        def receive(some: Array) -> None:
            first, last = targets.searchsorted([some[0], some[-1] + 1])
            kernels.add_rows(moved[first:last], data, self.sums)

        reached = np.flatnonzero(np.bincount(targets))
        self._in_tasks(receive, reached)
        self.touched = np.union1d(clusters, reached)
        traded = np.bincount(np.r_[targets, before[moved]], minlength=len(self.gains))
        self.gains[2 * traded >= np.diff(self.members.offsets)] = (
            np.nan
        )  # Its split is out of date.
        self.masses = self._totals(data.weights)
        self.inertias = self._totals(data.weights * data.squared)

    def _regroup(self) -> None:
        kernels.sort_by_label(self.data.labels, self.members)

    def _relist(self, clusters: Array) -> Array:
        """Find the neighbours of these clusters anew, and return all that are listed."""
        if not len(clusters):
            return clusters
        # In float32, the product would lose the distances within a tight group far away.
        centers = self.centers[: self.count].astype(np.float64)
        halves = np.vecdot(centers, centers) / 2

        def task(first: int) -> None:
            some = clusters[first : first + 128]
            kernels.rank_neighbours(some, centers[some] @ centers.T, halves, self.neighbours)

        list(self.backend.each(task, range(0, len(clusters), 128)))
        return np.unique(self.neighbours[clusters])

    def _by_gain(self) -> Array:
        """The clusters that can be split, best first."""
        gains = self.gains[: self.count]
        arrays = self.data, self.members, self.centers, self.halves, self.gains
        unknown = np.flatnonzero(np.isnan(gains))
        self._in_tasks(lambda some: kernels.find_splits(some, *arrays), unknown)
        return np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]

    def _merges(self) -> tuple[Array, Array]:
        """The inertia that merging each cluster with a neighbour adds (Ward's cost), and which."""
        every, masses = np.arange(self.count), self.masses
        partners = self.neighbours[: self.count, 1]
        steps = self.centers[: self.count] - self.centers[partners]
        joint = masses + masses[partners]
        costs = masses * masses[partners] / np.where(joint > 0, joint, 1) * np.vecdot(steps, steps)
        return np.where(partners == every, np.inf, costs), partners

    def _means(self, clusters: Array) -> Array:
        """An empty cluster's is its centre."""
        masses, own = self.masses[clusters, None], np.s_[clusters, : self.columns]
        out = self.centers[own].astype(np.float64)
        return np.divide(self.sums[own], masses, out=out, where=masses > 0)

    def _totals(self, values: Array) -> Array:
        return np.bincount(self.data.labels, values, self.count)

    def _in_tasks(self, task: Callable[[Array], None], clusters: Array) -> None:
        """Each task writes only what belongs to its clusters, so no result depends on the cut."""
        values = self.data.rows.size * len(clusters) // self.count
        tasks = min(len(clusters), MOST_TASKS, 1 + values // TASK_VALUES)
        if tasks:
            list(self.backend.each(task, np.array_split(clusters, tasks)))
