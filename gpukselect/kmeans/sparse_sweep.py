"""The sweep over sparse rows: search in their leading directions, then finish on the rows.

In text, most of a row's length is the luck of its words. The leading directions of a truncated SVD
leave that out, as in latent semantic analysis, and they are few enough for the dense method.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..backends.protocol import Backend
from ..backends.sparse_backend import for_sparse
from ..data.block import Array, Block
from ..data.space import Space
from ..partitions.converted import converted
from ..partitions.interface import Partitions
from .dataset import Dataset
from .fit import Fit
from .lloyd import StoppingRule, settle
from .sample import Sample
from .sparse_dataset import SparseDataset

DIRECTIONS = (64, 256)  # the least and the most; between them, as many as the largest k
ITERATIONS = 3
TOLERANCE = 1e-7  # Topics explain only a per cent or two of the inertia of text.
PASSES = (4, 100)  # over the sparse rows, the least and the most
PASS_WORK = 2**31  # multiply-adds, within which passes beyond the least are taken
SPARE_VALUES = 2**21  # in the dense rows from which an empty cluster is refilled


@dataclass(frozen=True)
class Projection:
    """`view` holds (working row − `origin`) @ `axes`.T / `unit`, for each of the sparse rows."""

    data: SparseDataset
    view: Dataset
    axes: Array  # (directions, columns), orthonormal
    origin: Array  # (columns,)
    unit: float

    @classmethod
    def of(cls, data: SparseDataset, k: int, rng: np.random.Generator) -> "Projection":
        """For fitting up to `k` centres."""
        space, (_, columns) = data.space, data.parts.shape
        origin = np.zeros(columns) if space.spherical else data.stats.moments.mean / space.scale
        count, weight = int(np.clip(k, *DIRECTIONS)), data.stats.moments.weight
        whole = columns <= count
        dtype = np.dtype(np.float64 if whole else np.float32)
        terms = space, origin, weight, count, rng
        axes = np.eye(columns) if whole else leading_axes(data.parts, *terms)
        unit = float(2.0 ** np.frexp(np.sqrt(data.variance.sum()))[1])
        convert = partial(_projected, space, axes / unit, axes @ origin / unit, dtype)
        parts = converted(data.parts, convert, _dense_backend, len(axes), dtype)
        view = Dataset.read(parts, None, rng).viewed(spherical=space.spherical)
        return cls(data, view, axes, origin, unit)

    @property
    def whole(self) -> bool:
        """Whether the directions are all the columns."""
        return len(self.axes) == len(self.origin)

    def lowered(self, centers: Array) -> Array:
        """From the sparse rows' working coordinates to the view's."""
        space = self.view.space
        return ((centers - self.origin) @ self.axes.T / self.unit - space.shift) / space.unit

    def sample(self, size: int, k: int, rng: np.random.Generator) -> Sample:
        """As `Dataset.sample`, of the sparse rows."""
        return self.data.with_rows(self.view.sample(size, k, rng))

    def finish(self, sample: Sample, fits: Mapping[int, Fit]) -> dict[int, Fit]:
        """Carry the view's fits over the sparse rows, of which `sample` has some."""
        data, starts = self.data, {}
        for k, fit in fits.items():
            # The first centre wins a tie, so a row with nothing to go on joins a large cluster.
            means = fit.means[np.argsort(-fit.weights, kind="stable")]
            lifted = (self.view.space.to_input(means) * self.unit) @ self.axes + self.origin
            starts[k] = data.space.admit(lifted)
        work = (data.census.stored + 16 * len(self.origin)) * sum(starts)
        stopping = StoppingRule(TOLERANCE, int(np.clip(PASS_WORK // work, *PASSES)))
        spare: Any = sample.rows[: max(8, SPARE_VALUES // len(self.origin))]
        return settle(data.parts, data.space, starts, stopping, Block(spare.dense()), keep=True)


def leading_axes(
    parts: Partitions,
    space: Space,
    origin: Array,
    weight: float,
    count: int,
    rng: np.random.Generator,
) -> Array:
    """(count, columns), orthonormal. `origin` is 0 or the mean of the rows, which weigh `weight`.

    By subspace iteration (Halko, Martinsson and Tropp, 2011), with one pass for each step.
    """
    axes = rng.standard_normal((count, len(origin)))
    for _ in range(ITERATIONS):
        scatter = parts.reduce(partial(_scatter, space, axes))
        axes = np.linalg.qr((scatter - weight * np.outer(axes @ origin, origin)).T)[0].T
    return axes


def _scatter(space: Space, axes: Array, backend: Backend, block: Block) -> Array:
    return for_sparse(backend).scatter(block, space, axes)


def _projected(
    space: Space, axes: Array, origin: Array, dtype: np.dtype, backend: Backend, block: Block
) -> Block:
    rows = for_sparse(backend).project(block, space, axes, origin, dtype)
    if space.spherical:  # Every row needs a direction, even one that has no weight.
        rows[:, 0] += ~rows.any(axis=1)
    return replace(block, values=rows)


def _dense_backend(backend: Backend) -> Backend:
    return for_sparse(backend).dense
