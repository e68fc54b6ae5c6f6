"""The sampled rows of each cluster at one k, and the most typical of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..backends.numpy.cpu_backend import NumpyBackend
from ..backends.sparse_backend import suited
from ..data.block import Array
from ..data.working_rows import WorkingRows
from ..kmeans.fit import host_labels
from ..messages.arguments import is_count
from .findings import Findings, TableSample
from .sparse_sample import distances_to

T = TypeVar("T")

FEW = 5  # No figure is given for fewer rows than this, since it would all but list them.
MANY = 10  # rows of a cluster that must share a category or a word before it is named
BEYOND_CHANCE = 3.5  # a z-score, set high because many columns and words are tried


@dataclass(frozen=True)
class Members:
    labels: Array  # (rows,), from 0 to k − 1, in the order of the user's numbers
    weights: Array  # (rows,)
    k: int

    def take(self, which: Array) -> "Members":
        return Members(self.labels[which], self.weights[which], self.k)

    @cached_property
    def counts(self) -> Array:
        """(k,): how many sampled rows each cluster has."""
        return np.bincount(self.labels, minlength=self.k)

    @cached_property
    def masses(self) -> Array:
        """(k,): each cluster's weight."""
        return np.bincount(self.labels, self.weights, self.k)

    @property
    def quorums(self) -> Array:
        """(k,): how many of a cluster's rows must share a category or a word."""
        return np.clip(self.counts / 2, FEW, MANY)

    @cached_property
    def errors(self) -> Array:
        """(k,): how far chance puts a cluster's mean from all rows', in standard deviations."""
        squares = np.bincount(self.labels, self.weights**2, self.k)
        own = np.divide(squares, self.masses**2, out=np.ones(self.k), where=self.masses > 0)
        return np.sqrt(own * (1 - self.masses / self.masses.sum()).clip(1e-12))

    def means(self, values: Array) -> Array:
        """(k + 1,): in each cluster, then over all rows. NaN where there is no row."""
        sums = np.bincount(self.labels, self.weights * values, self.k)
        own = np.divide(sums, self.masses, out=np.full(self.k, np.nan), where=self.masses > 0)
        return np.append(own, sums.sum() / self.masses.sum())


def remembered(function: Callable[..., T]) -> Callable[..., T]:
    """Keep the values of a function of a result while that lives. A pickle does not hold them."""
    values: WeakKeyDictionary[Findings, dict[tuple[Any, ...], T]] = WeakKeyDictionary()

    @wraps(function)
    def recalled(found: Findings, *arguments: Any) -> T:
        known = values.setdefault(found, {})
        if arguments not in known:
            known[arguments] = function(found, *arguments)
        return known[arguments]

    return recalled


@remembered
def members_of(found: Findings, k: int) -> Members:
    sample = sample_of(found)
    return Members(nearest(found, sample.rows, k), sample.weights, k)


@remembered
def sample_of(found: Findings) -> TableSample:
    """In the input's order, so that random draws fall on the same rows however those were read."""
    if (sample := found.sample) is None:
        raise ValueError("This needs the rows that were fitted, and a loaded result holds none.")
    if (np.diff(sample.positions) > 0).all():
        return sample
    order = np.argsort(sample.positions)
    cells = None if sample.cells is None else sample.cells.iloc[order]
    arrays = sample.positions[order], sample.rows[order], sample.weights[order]
    return TableSample(*arrays, sample.complete, cells)


def nearest(found: Findings, rows: Array, k: int) -> Array:
    """(rows,): the clusters of working rows."""
    with NumpyBackend(None) as backend:
        return host_labels(suited(backend, rows), rows, found.model.numbered_centers(k))[0]


def row_counts(found: Findings, k: int) -> Array:
    """(k,): about how many of the input's rows each cluster has, whatever they weigh."""
    sizes = found.model.sizes(k, found.rows)
    if sizes.dtype.kind == "i":
        return sizes
    estimate = sizes * found.rows / sizes.sum()
    if found.sample is None:
        return found.counts.get(k, estimate)
    counts = members_of(found, k).counts
    return counts if found.sample.complete else np.maximum(counts, estimate)


def examples(found: Findings, k: int, n: int) -> pd.DataFrame:
    """The `n` sampled rows nearest to each centre."""
    if not is_count(n):
        raise ValueError(f"n must be a whole number from 1 up, not {n!r}.")
    sample, labels = sample_of(found), members_of(found, k).labels
    centers = found.model.ordered_centers(k)
    if isinstance(sample.rows, WorkingRows):
        distances = distances_to(sample.rows, centers).min(axis=1)
    else:
        distances = np.linalg.norm(sample.rows - centers[labels], axis=1) * found.model.space.unit
    ids = found.model.ids(k).astype(np.int64)[labels]
    rows = pd.DataFrame({"cluster": ids, "row": sample.positions, "distance": distances})
    ranked = rows.sort_values(["cluster", "distance", "row"])
    return ranked.groupby("cluster").head(n).reset_index(drop=True)
