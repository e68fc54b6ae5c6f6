"""The rows on which each k is measured: a few thousand, in few columns, with rounding undone."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..backends.protocol import Backend, Centers
from ..data.block import Array, to_host
from ..data.distinct import distinct_rows
from ..kmeans.fit import Fit, host_labels
from ..kmeans.projection import leading_directions
from ..kmeans.sample import stratify
from ..kmeans.sample_fits import SampleFits
from .copies import Copies

ROWS = 10_000  # The cap also keeps a huge sample from making a trivial valley count.
ROWS_PER_CLUSTER = 64
CORE_ROWS = 2048
CORE_ROWS_PER_CLUSTER = 12
DIRECTIONS = 48


@dataclass(frozen=True)
class Observations:
    """Independent rows, whose order and random draws follow from their values alone.

    So neither the seed nor the order of the input moves a measurement of given labels.
    """

    backend: Backend
    distinct: Array  # (distinct rows, columns), in working coordinates, on the device
    copies: Copies
    rows: Array  # (rows, directions), on the host
    unrounded: Array  # the same rows, with each rounded value moved at random within its step
    weights: Array  # (rows,), with a mean of 1
    core: Array  # the positions of the few rows that the costlier measurements use

    @classmethod
    def of(cls, sample_fits: SampleFits) -> "Observations":
        finest, backend, rng = (
            sample_fits.fits[max(sample_fits.fits)],
            sample_fits.backend,
            np.random.default_rng(0),
        )
        most = max(ROWS, ROWS_PER_CLUSTER * len(finest.centers))
        sample_fits = sample_fits.thinned(most)
        distinct, inverse = distinct_rows(to_host(sample_fits.block.values))
        order = np.argsort(np.einsum("ij,j->i", distinct, rng.normal(size=distinct.shape[1])))
        order = rng.permutation(order)
        distinct = distinct[order]
        counts, masses = (
            np.bincount(inverse, w)[order] for w in (sample_fits.copies, sample_fits.weights)
        )

        copies = Copies.of(distinct, counts, most, rng)
        weights = copies.expand(masses / copies.observations)
        weights /= weights.mean()
        rows = copies.expand(distinct)
        unrounded = copies.unrounded(rows, rng)
        if rows.shape[1] > DIRECTIONS:
            rows, unrounded = _projected(backend, rows, unrounded, rng)

        distinct = backend.xp.asarray(distinct)
        core = rng.permutation(len(rows))
        if len(rows) > (size := max(CORE_ROWS, CORE_ROWS_PER_CLUSTER * len(finest.centers))):
            strata = _labels(backend, distinct, copies, [finest])
            core, _ = stratify(strata, weights, [np.bincount(strata[0], weights)], size, rng)
        return cls(backend, distinct, copies, rows, unrounded, weights, core)

    def __len__(self) -> int:
        return len(self.rows)

    def labels(self, fits: Iterable[Fit]) -> Array:
        """(fits, rows): each observation's nearest centre, in all the columns."""
        return _labels(self.backend, self.distinct, self.copies, fits)


def few_directions(backend: Backend, rows: Array, rng: np.random.Generator) -> Array:
    """A basis, on the device, for the leading directions of rows that have many columns."""
    basis = leading_directions(backend, rows, min(DIRECTIONS, len(rows)), rng)
    return backend.xp.asarray(basis, rows.dtype)


def _projected(
    backend: Backend, rows: Array, unrounded: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    origin = rows.mean(axis=0, dtype=np.float64).astype(rows.dtype)
    centred = backend.xp.asarray(rows - origin)
    basis = few_directions(backend, centred, rng)
    plain = to_host(backend.product(centred, basis))
    if unrounded is rows:
        return plain, plain
    return plain, to_host(backend.product(backend.xp.asarray(unrounded - origin), basis))


def _labels(backend: Backend, distinct: Array, copies: Copies, fits: Iterable[Fit]) -> Array:
    labels = host_labels(backend, distinct, Centers.stack(fit.centers for fit in fits))
    return labels.repeat(copies.observations, axis=1)
