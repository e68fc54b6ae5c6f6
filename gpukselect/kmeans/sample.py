"""Draw rows by priority sampling: unbiased, mergeable across blocks, and nested."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..backends.protocol import Backend, Centers, SamplingPlan
from ..data.blanks import Prototypes
from ..data.block import Array, Block, to_host
from ..data.space import Space
from ..partitions.interface import Partitions
from .fit import host_labels

DONORS = 2**14  # rows at most, from which blanks are filled at random
LEAST_PER_CLUSTER = 4
COPIED_VALUES = 2**21  # at a time


@dataclass(frozen=True)
class Sample:
    """Rows by falling priority, so that the first m of them are a smaller sample of their own."""

    rows: Array  # in working coordinates, on the back end's device; the rest is on the host
    positions: Array  # in the whole data
    user_weights: Array
    importances: Array  # threshold / importance is how many rows one stands for, if above 1
    priorities: Array
    threshold: float  # the priority that a row had to beat; 0 if every row is here
    imputed: Array | None = None  # as `rows`, but with any blanks filled at random

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def complete(self) -> bool:
        return self.threshold == 0

    @property
    def inflation(self) -> Array:
        """How many rows each one stands for: 1 over its chance of being drawn."""
        return np.maximum(1, self.threshold / self.importances)

    @property
    def weights(self) -> Array:
        """Weights under which sums over the sample estimate sums over all rows."""
        return self.user_weights * self.inflation

    @property
    def block(self) -> Block:
        return Block(self.rows, self.weights)

    @property
    def evidence(self) -> Block:
        """The rows that k is chosen on. Blanks that were filled alike would look like groups."""
        return self.block if self.imputed is None else Block(self.imputed, self.weights)

    def head(self, size: int) -> "Sample":
        if size >= len(self):
            return self
        return self._take(slice(size), float(self.priorities[size]))

    def on_host(self) -> "Sample":
        return replace(self, rows=to_host(self.rows), imputed=to_host(self.imputed))

    def _take(self, which: slice | Array, threshold: float) -> "Sample":
        arrays = self.rows, self.positions, self.user_weights, self.importances, self.priorities
        rows, positions, user_weights, importances, priorities = (a[which] for a in arrays)
        imputed = None if self.imputed is None else self.imputed[which]
        return Sample(rows, positions, user_weights, importances, priorities, threshold, imputed)


def draw(parts: Partitions, space: Space, plan: SamplingPlan, most: int) -> Sample:
    """The rows whose priority is above the plan's floor, or the `most` highest of them."""
    task = partial(_draw_block, space, plan, most, parts.resident)
    sample, masses = parts.reduce(task, partial(_merge, most))
    if space.treatment and space.treatment.prototypes:
        sample = _filled(parts.backend, sample, space, space.treatment.prototypes)
    sample = replace(sample, rows=parts.backend.xp.asarray(sample.rows))
    if plan.centers is None or sample.complete:
        return sample
    return _calibrated(parts.backend, sample, plan.centers, masses)


def _filled(backend: Backend, sample: Sample, space: Space, prototypes: Prototypes) -> Sample:
    """From treated rows that still have their blanks."""
    rows = to_host(sample.rows)
    order = np.argsort(sample.positions)  # so that the seed has no say where all are drawn
    gappy = order[np.isnan(rows @ np.ones(rows.shape[1], rows.dtype))[order]]
    scattered = prototypes.scattered(rows[gappy], rows[order[:: -(-len(order) // DONORS)]])
    prototypes.fill(rows, gappy)
    rows = backend.prepare(rows, space.untreated)
    imputed = rows.copy()
    if len(gappy):
        imputed[backend.xp.asarray(gappy)] = backend.prepare(scattered, space.untreated)
    return replace(sample, rows=rows, imputed=imputed)


def _calibrated(backend: Backend, sample: Sample, centers: Centers, masses: Array) -> Sample:
    """Give the rows about each centre their true weight in all, which the draw counted.

    Which groups are best merged turns on their sizes, and chance alone misjudges those by a few
    per cent.
    """
    strata = host_labels(backend, sample.rows, centers)[0]
    by_chance, weights = sample.inflation > 1, sample.weights
    certain = np.bincount(strata, weights * ~by_chance, len(masses))
    estimated = np.bincount(strata, weights * by_chance, len(masses))
    excess = np.divide(
        estimated, masses - certain, out=np.ones(len(masses)), where=masses > certain
    )
    # In float32, the order in which the masses were added no longer shows.
    factors = np.where(by_chance, excess.astype(np.float32)[strata], 1)
    return replace(sample, importances=sample.importances * factors)


def _draw_block(
    space: Space, plan: SamplingPlan, most: int, resident: bool, backend: Backend, block: Block
) -> tuple[Sample, Array]:
    drawn = backend.draw(block, space, plan)
    order = np.argsort(-drawn.priorities)
    threshold = float(drawn.priorities[order[most]]) if len(order) > most else plan.floor
    order = order[:most]
    positions = drawn.positions[order]
    weights = np.ones(len(order)) if block.weights is None else to_host(block.weights[positions])
    if space.treatment and space.treatment.prototypes:  # `draw` fills the blanks.
        rows = replace(space.treatment, prototypes=None).apply(block.values[positions], space.dtype)
    else:
        rows = backend.xp.empty((len(positions), len(space.shift)), space.dtype)
        step = -(-COPIED_VALUES // len(space.shift))  # or the sample would be copied twice over
        for first in range(0, len(positions), step):
            span = slice(first, first + step)
            rows[span] = backend.prepare(block.values[positions[span]], space)
    ranks = drawn.importances[order], drawn.priorities[order]
    sample = Sample(rows, block.start + positions, weights, *ranks, threshold)
    return sample if resident else sample.on_host(), drawn.masses


def _merge(most: int, *pair: tuple[Sample, Array]) -> tuple[Sample, Array]:
    (first, first_masses), (second, second_masses) = pair
    fields = "rows", "positions", "user_weights", "importances", "priorities"
    rows, positions, weights, importances, priorities = (
        np.concatenate([getattr(first, field), getattr(second, field)]) for field in fields
    )
    threshold = max(first.threshold, second.threshold)
    order = np.argsort(-priorities, kind="stable")[: (priorities > threshold).sum()]
    joined = Sample(rows, positions, weights, importances, priorities, threshold)
    return joined._take(order, threshold).head(most), first_masses + second_masses


def stratify(
    labels: Array, weights: Array, sizes: Sequence[Array], size: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """About `size` host rows, in random order, and how many rows each stands for.

    A third of the draw is shared equally among clusters, and a few rows of each are certain, so
    that no cluster of any labeling is lost.
    """
    chances, least = np.zeros(len(weights)), np.zeros(len(weights))
    for labeling, masses in zip(labels, sizes, strict=True):
        share = np.divide(1, masses, out=np.zeros(len(masses)), where=masses > 0)[labeling]
        chances += (2 / masses.sum() + share / np.count_nonzero(masses)) / (3 * len(sizes))
        np.maximum(least, share, out=least)
    chances = np.minimum(1, weights * np.maximum(size * chances, 2 * LEAST_PER_CLUSTER * least))
    # Systematic sampling along the sorted labels gives each cluster almost exactly its share.
    order = rng.permutation(len(weights))
    order = order[np.lexsort(labels[::-1, order])]
    ticks = np.floor(np.cumsum(chances[order]) + rng.random())
    drawn = rng.permutation(order[np.diff(ticks, prepend=0) > 0])
    return drawn, 1 / chances[drawn]
