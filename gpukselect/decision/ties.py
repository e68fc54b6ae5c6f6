"""Rounded values and repeated rows, neither of which is evidence of a gap."""

from dataclasses import dataclass

import numpy as np

from ..data.block import Array

STEP_ROWS = 512
TICKS = 16  # to a step, when testing whether two rows are exactly one step apart


@dataclass(frozen=True)
class Ties:
    steps: Array  # between each column's values; 0 where it is continuous
    rows: Array  # the positions of the rows that count as observations
    weights: Array  # theirs, with the weight of the copies that they stand for
    distinct: int  # how many rows differ
    repeats: float  # rows per distinct row
    full_grid: bool  # whether every combination of the columns' values occurs

    @classmethod
    def find(cls, rows: Array, weights: Array, rng: np.random.Generator) -> "Ties":
        """Equal rows count once, unless a coarse grid explains them, as with ratings."""
        odd = rng.integers(2**62, size=rows.shape[1] * rows.itemsize // 4) * 2 + 1
        hashes = np.einsum("ij,j->i", np.ascontiguousarray(rows + 0).view(np.int32), odd)
        _, first, inverse, counts = np.unique(hashes, True, True, True)
        steps = _steps(rows, rng)
        copies, full_grid = np.ones_like(counts), False
        if len(first) < len(rows):
            if _on_a_grid(rows[first], steps, odd[: len(steps)]):
                copies = counts // np.gcd.reduce(counts)
                sides = np.round(np.ptp(rows, axis=0)[steps > 0] / steps[steps > 0]) + 1
                full_grid = bool(np.log(sides).sum() < np.log(len(first) + 0.5))
            else:
                steps = _steps(rows[first], rng)
        shares = np.repeat(np.bincount(inverse, weights) / copies, copies)
        repeats = len(rows) / len(first)
        return cls(steps, np.repeat(first, copies), shares, len(first), repeats, full_grid)


def _steps(rows: Array, rng: np.random.Generator) -> Array:
    """The median gap between a column's values, if most of them are ties."""
    gaps = np.diff(np.sort(rows[rng.permutation(len(rows))[:STEP_ROWS]].T, axis=1), axis=1)
    gaps = np.sort(np.pad(gaps, ((0, 0), (1, 0))), axis=1)
    counts = np.count_nonzero(gaps, axis=1)
    medians = gaps[np.arange(len(gaps)), -1 - counts // 2]
    return np.where(2 * counts < gaps.shape[1], medians, 0)


def _on_a_grid(distinct: Array, steps: Array, odd: Array) -> bool:
    """Whether most rows have another exactly one step away in one column."""
    varying = np.ptp(distinct, axis=0) > 0
    if not varying.any() or not steps[varying].all():
        return False
    ticks = (distinct - distinct[0])[:, varying].astype(float) / steps[varying] * TICKS
    hashes = np.round(ticks.clip(-1e15, 1e15)).astype(np.int64) @ odd[varying]
    moves = np.outer([-TICKS, TICKS], odd[varying]).ravel()
    return bool(np.isin(hashes[:STEP_ROWS, None] + moves, hashes).any(axis=1).mean() > 0.5)
