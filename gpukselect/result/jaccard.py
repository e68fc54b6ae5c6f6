"""Whether each cluster comes back when the rows are resampled.

After Hennig (2007): fit again on a bootstrap sample, and take each cluster's Jaccard index with the
most similar new one.
"""

import numpy as np

from ..backends.numpy.cpu_backend import NumpyBackend
from ..backends.protocol import Centers
from ..data.block import Array, Block
from ..data.working_rows import WorkingRows
from ..kmeans.fit import host_labels
from ..kmeans.projection import leading_directions
from ..kmeans.sweep import fit_sample
from .findings import Findings
from .members import Members, sample_of
from .sparse_sample import narrowed

RESAMPLES = (5, 20)  # where each is costly, and otherwise
WORK = 2**25  # multiply-adds in one step of all the resamples
ROWS = 2000  # in a resample
ROWS_PER_CLUSTER = 30
RESTARTS = 3
LARGEST_K = 300  # Beyond this, the sample has too few rows to a cluster for the index to hold.
SPARE_DIRECTIONS = 12  # beside those of the centres, for the splits that rival theirs


def stabilities(found: Findings, members: Members) -> Array:
    """(k,), from 0 to 1. NaN for a cluster of which the sample has no row."""
    k = members.k
    if not 1 < k <= LARGEST_K:
        return np.full(k, 1.0 if k == 1 else np.nan)
    rows, centers = _narrowed(sample_of(found).rows, found.model.ordered_centers(k))
    repeat = found.preview.repeat if found.preview else 1.0
    rates = np.maximum(ROWS / members.masses.sum(), ROWS_PER_CLUSTER / members.masses.clip(1e-300))
    expected = members.weights * np.minimum(rates, 1 / repeat)[members.labels]  # draws of each row

    def resample(number: int) -> Array:
        rng = np.random.default_rng(number)
        draws = rng.poisson(expected)
        if not len(drawn := np.flatnonzero(draws)):
            return np.full(k, np.nan)
        weights = members.weights[drawn]
        labels = _refit(Block(rows[drawn], weights * draws[drawn] / expected[drawn]), centers, rng)
        # A row counts once in the index, however often it was drawn.
        return _best_matches(
            members.labels[drawn], labels, weights / -np.expm1(-expected[drawn]), k
        )

    count = int(np.clip(WORK / (expected.sum() * centers.size), *RESAMPLES))
    with NumpyBackend(None) as backend:
        scores = np.ma.masked_invalid(list(backend.each(resample, range(count))))
    return scores.mean(axis=0).filled(np.nan)


def _narrowed(rows: Array, centers: Array) -> tuple[Array, Array]:
    """In fewer columns, among which every row has the same nearest centre."""
    if isinstance(rows, WorkingRows):
        return narrowed(rows, centers, SPARE_DIRECTIONS)
    if min(rows.shape) <= 2 * (len(centers) + SPARE_DIRECTIONS):
        return rows, centers
    with NumpyBackend(None) as backend:
        leading = leading_directions(backend, rows, SPARE_DIRECTIONS, np.random.default_rng(0))
    basis = np.linalg.qr(np.hstack([centers.T, leading]))[0]
    return rows @ basis.astype(rows.dtype), centers @ basis


def _refit(block: Block, centers: Array, rng: np.random.Generator) -> Array:
    """The labels of a fresh search. One that began at the fitted centres would tend to stay."""
    backend, k = NumpyBackend(1), len(centers)
    if fits := fit_sample(backend, block, [k], RESTARTS, rng):  # or too few rows are distinct
        centers = fits[k].centers
    return host_labels(backend, block.values, Centers.stack([centers]))[0]


def _best_matches(first: Array, second: Array, weights: Array, k: int) -> Array:
    both = np.bincount(first.astype(np.int64) * k + second, weights, k * k).reshape(k, k)
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    return np.where(both.any(axis=1), (both / either.clip(1e-300)).max(axis=1), np.nan)
