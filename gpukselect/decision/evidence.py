"""The rows on which valleys are tested: a few thousand, in few columns, with ties undone."""

from dataclasses import dataclass

import numpy as np

from ..criteria.trial import Trial
from ..data.block import Array, to_host
from ..sweep.projection import leading_directions
from .ties import Ties

ROWS = 8192  # the cap also keeps a huge sample from making a trivial dip count
ROWS_PER_CLUSTER = 96
DIRECTIONS = 48


@dataclass(frozen=True)
class Evidence:
    """Host float64 arrays. Each row is one independent observation."""

    rows: Array  # centred, in the leading principal directions
    spread: Array  # the same rows, each rounded value moved at random within its step
    weights: Array
    origin: Array
    basis: Array | None  # (columns, directions), where there are many columns
    ties: Ties

    def __len__(self) -> int:
        return len(self.rows)

    def project(self, points: Array) -> Array:
        points = points - self.origin
        return points if self.basis is None else points @ self.basis


def gather(trial: Trial) -> Evidence:
    trial = trial.thinned(max(ROWS, ROWS_PER_CLUSTER * max(trial.fits)))
    rng = trial.rng
    rows = to_host(trial.block.values)
    ties = Ties.find(rows, trial.weights, rng)
    origin = np.average(rows, axis=0, weights=trial.weights.astype(rows.dtype))
    rows = rows[ties.rows] - origin
    basis = few_directions(trial, rows)

    def reduced(values: Array) -> Array:
        return np.asarray(values if basis is None else values @ basis.astype(rows.dtype), float)

    plain = spread = reduced(rows)
    if ties.steps.any():
        spread = reduced(rows + ties.steps * (rng.random(rows.shape, rows.dtype) - 0.5))
    return Evidence(plain, spread, ties.weights / ties.weights.mean(), origin, basis, ties)


def few_directions(trial: Trial, rows: Array) -> Array | None:
    """A host basis for the rows' leading directions, or None if there are few columns anyway."""
    if rows.shape[1] <= DIRECTIONS:
        return None
    backend, count = trial.backend, min(DIRECTIONS, len(rows))
    return leading_directions(backend, backend.xp.asarray(rows), count, trial.rng)


def shifted_distances(rows: Array, centers: Array) -> Array:
    """Squared distances, less each row's own squared length."""
    distances = rows @ (-2 * centers.T)
    distances += np.vecdot(centers, centers)
    return distances
