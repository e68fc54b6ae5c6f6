"""What repeated rows and rounded values are evidence of.

Copies of a row are always mass. How many independent observations they are depends on their cause.
"""

from dataclasses import dataclass

import numpy as np

from ..data.block import Array

STEP_ROWS = 512  # from which each column's step is read
TICKS = 16  # to a step, when testing whether two rows are exactly one step apart
LEAP = 10  # times the width of the continuous columns' groups, from which a step is a real gap
ON_A_GRID = 0.7  # of the distinct rows have another one step away


@dataclass(frozen=True)
class Copies:
    counts: Array  # (distinct rows,): how often each occurs
    observations: Array  # (distinct rows,): how many independent rows each counts as
    steps: Array  # (columns,): between a rounded column's values; 0 where it is continuous
    by_rounding: bool  # whether the copies are different rows that were rounded to one value

    @classmethod
    def of(cls, distinct: Array, counts: Array, most: int, rng: np.random.Generator) -> "Copies":
        """From the distinct rows, in random order, and how often each occurs.

        On a coarse grid, as with ratings, each copy is an observation, up to about `most` in all.
        Elsewhere the usual number of copies is one observation, and only a row that is repeated
        far more than that, such as an idle account, counts as several.
        """
        gaps, tied = _gaps(distinct)
        by_rounding = bool(np.ptp(counts) > 0) and _on_a_grid(distinct, gaps, rng)
        unit = _common_factor(counts) if by_rounding else 2 * np.median(counts)
        observations = np.maximum(1, counts // max(unit, counts.sum() / most))
        steps = gaps * (tied | by_rounding)
        if reach := (gaps - steps).max() * min(len(distinct), STEP_ROWS):
            steps[steps > LEAP * reach] = 0
        return cls(counts, observations.astype(np.int64), steps, by_rounding)

    def expand(self, values: Array) -> Array:
        """From one entry for each distinct row to one for each observation."""
        return values.repeat(self.observations, axis=0)

    def unrounded(self, rows: Array, rng: np.random.Generator) -> Array:
        """The observations with each rounded value moved at random within its step.

        Each column then shrinks back to its own spread, or a rare flag would drown the others.
        No such move fills the gaps between a category's levels, so its columns are left out.
        """
        if not self.steps.any():
            return rows
        variances = rows.var(axis=0, dtype=np.float64)
        widened = variances + self.steps.astype(float) ** 2 / 12
        shrinkage = np.sqrt(variances / np.where(widened > 0, widened, 1)).astype(rows.dtype)
        shrinkage[_one_hot(rows, self.steps)] = 0
        return (rows + self.steps * (rng.random(rows.shape, np.float32) - 0.5)) * shrinkage


def _one_hot(rows: Array, steps: Array) -> Array:
    """Which columns are neighbouring flags that are never set together, beside some measurement."""
    ranges = np.ptp(rows, axis=0)
    flags = (steps > 0) & (steps > 0.99 * ranges)
    if flags.sum() < 2 or not (ranges > LEAP * steps).any():
        return np.zeros(len(steps), bool)
    marks = flags & (rows > rows.min(axis=0))
    apart = flags[1:] & flags[:-1] & ~(marks[:, 1:] & marks[:, :-1]).any(axis=0)
    return np.r_[apart, False] | np.r_[False, apart]


def _gaps(distinct: Array) -> tuple[Array, Array]:
    """The median gap between each column's values, and whether most of them are ties.

    Among ties, a gap counts as often as the rarer value beside it occurs. So a rare value has no
    say, and the step of counts on a log scale is that between the common ones.
    """
    gaps = np.diff(np.sort(distinct[:STEP_ROWS].T, axis=1), axis=1)
    counts, medians = np.count_nonzero(gaps, axis=1), np.zeros(len(gaps), gaps.dtype)
    tied = 2 * counts <= gaps.shape[1]
    if not tied.all():
        medians = np.sort(gaps, axis=1)[np.arange(len(gaps)), -1 - counts // 2]
    for at in np.flatnonzero(tied):
        column = distinct[: STEP_ROWS if counts[at] else None, at]  # A rare flag may show late.
        values, copies = np.unique(column, return_counts=True)
        own = np.sort(np.diff(values).repeat(np.minimum(copies[1:], copies[:-1])))
        medians[at] = own[-1 - len(own) // 2] if len(own) else 0
    return medians, tied


def _on_a_grid(distinct: Array, gaps: Array, rng: np.random.Generator) -> bool:
    """Whether most rows have another exactly one gap away in one column."""
    varying = gaps > 0
    odd = rng.integers(2**62, size=varying.sum()) * 2 + 1
    ticks = (distinct - distinct[0])[:, varying].astype(float) / gaps[varying] * TICKS
    hashes = np.round(ticks.clip(-1e15, 1e15)).astype(np.int64) @ odd
    moves = np.outer([-TICKS, TICKS], odd).ravel()
    return bool(np.isin(hashes[:STEP_ROWS, None] + moves, hashes).any(axis=1).mean() > ON_A_GRID)


def _common_factor(counts: Array) -> float:
    """Copying every row alike adds no evidence."""
    return float(np.gcd.reduce(counts.clip(max=2**53).astype(np.int64)))
