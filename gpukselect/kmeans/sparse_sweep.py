"""The sweep over sparse rows: search in their leading directions, then finish on the rows.

In text, most of a row's length is the luck of its words. The leading directions of a truncated SVD
leave that out, as in latent semantic analysis, and they are few enough for the dense method.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..backends.protocol import Backend, Moments
from ..backends.sparse_backend import for_sparse
from ..data.block import Array, Block
from ..partitions.converted import converted
from .dataset import Dataset
from .fit import Fit
from .lloyd import StoppingRule, settle
from .sample import Sample
from .sparse_dataset import SparseDataset
from .truncated_svd import Basis, leading_basis

DIRECTIONS = (64, 256)  # the least and the most; between them, as many as the largest k
TOLERANCE = 1e-7  # Topics explain only a per cent or two of the inertia of text.
PASSES = (4, 100)  # over the sparse rows, the least and the most
PASS_WORK = 2**31  # multiply-adds, within which passes beyond the least are taken
SPARE_VALUES = 2**21  # in the dense rows from which an empty cluster is refilled


@dataclass(frozen=True)
class Projection:
    """`view` holds each (working row − `origin`) / `unit`, in the `basis`."""

    data: SparseDataset
    view: Dataset
    basis: Basis
    origin: Array  # (columns,)
    unit: float

    @classmethod
    def of(cls, data: SparseDataset, k: int, rng: np.random.Generator) -> "Projection":
        """For fitting up to `k` centres."""
        spherical, columns = data.space.spherical, data.parts.shape[1]
        weight, count = data.stats.moments.weight, int(np.clip(k, *DIRECTIONS))
        origin = np.zeros(columns) if spherical else data.stats.moments.mean / data.space.scale
        if columns <= count:
            basis = Basis.whole(columns)
        else:
            moments = Moments(weight, origin, data.variance * weight)
            basis = leading_basis(data.parts, moments, count, data.census.stored, rng)
        dtype = np.dtype(np.float64 if columns <= count else np.float32)
        unit = float(2.0 ** np.frexp(np.sqrt(data.variance.sum()))[1])
        scaled = replace(basis, axes=basis.axes / unit)
        convert = partial(_projected, scaled, scaled.lowered(origin), spherical, dtype)
        parts = converted(data.parts, convert, _dense_backend, len(basis.axes), dtype)
        view = Dataset.read(parts, None, rng).viewed(spherical=spherical)
        return cls(data, view, basis, origin, unit)

    @property
    def directions(self) -> int:
        return len(self.basis.axes)

    def lowered(self, centers: Array) -> Array:
        """From the sparse rows' working coordinates to the view's."""
        space = self.view.space
        return (self.basis.lowered(centers - self.origin) / self.unit - space.shift) / space.unit

    def sample(self, size: int, k: int, rng: np.random.Generator) -> Sample:
        """As `Dataset.sample`, of the sparse rows."""
        return self.data.with_rows(self.view.sample(size, k, rng))

    def finish(self, sample: Sample, fits: Mapping[int, Fit]) -> dict[int, Fit]:
        """Carry the view's fits over the sparse rows, of which `sample` has some."""
        data, starts = self.data, {}
        for k, fit in fits.items():
            # The first centre wins a tie, so a row with nothing to go on joins a large cluster.
            means = fit.means[np.argsort(-fit.weights, kind="stable")]
            lifted = self.basis.lifted(self.view.space.to_input(means) * self.unit) + self.origin
            starts[k] = data.space.admit(lifted)
        work = (data.census.stored + 16 * len(self.origin)) * sum(starts)
        stopping = StoppingRule(TOLERANCE, int(np.clip(PASS_WORK // work, *PASSES)))
        spare: Any = sample.rows[: max(8, SPARE_VALUES // len(self.origin))]
        return settle(data.parts, data.space, starts, stopping, Block(spare.dense()), keep=True)


def _projected(
    basis: Basis, origin: Array, spherical: bool, dtype: np.dtype, backend: Backend, block: Block
) -> Block:
    rows = basis.coordinates(backend, block, origin, dtype)
    if spherical:  # Every row needs a direction, even one that has no weight.
        rows[:, 0] += ~rows.any(axis=1)
    return replace(block, values=rows)


def _dense_backend(backend: Backend) -> Backend:
    return for_sparse(backend).dense
