"""Fill a row's blanks from the typical row that it is most like in its other columns.

A column's median would put the row between groups, and such rows together would pass for a group.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .block import Array, array_module, on_device

MOST = 32  # prototypes
ROWS_EACH = 16  # at least, on average, so that none is one user's row
FITTED_CELLS = 2**17
STEPS = 8
TILE_CELLS = 2**15


@dataclass(frozen=True)
class Prototypes:
    """A mixture of round Gaussians, fitted by k-means on the cells that are present."""

    means: Array  # (prototypes, columns)
    shares: Array  # (prototypes,)
    scale: Array  # (columns,): the unit of each column, in which distances are taken
    variance: float  # of a column about its prototype, in that unit

    @classmethod
    def of(cls, rows: Array, scale: Array) -> "Prototypes":
        """From (rows, columns) with NaN for a blank. Each column has some value."""
        rng = np.random.default_rng(0)
        rows = rows[rng.permutation(len(rows))[: max(1024, FITTED_CELLS // rows.shape[1])]]
        present = ~np.isnan(rows)
        middle = np.nansum(rows, axis=0, dtype=float) / present.sum(axis=0).clip(1)
        values = np.where(present, rows - middle, 0) / scale
        count = int(np.clip(len(rows) // ROWS_EACH, min(4, len(rows) // 3 + 1), MOST))
        means = values[np.argsort(-present.sum(axis=1), kind="stable")[:count]]
        for _ in range(STEPS):
            labels = (present @ (means**2).T - 2 * values @ means.T).argmin(axis=1)
            members = (labels == np.arange(len(means))[:, None]).astype(float)
            sizes, counts = members.sum(axis=1), members @ present
            means = np.where(counts > 0, members @ values / counts.clip(1), means)
            variance = float(((values - means[labels]) ** 2)[present].mean())
            kept = sizes >= min(3, sizes.max())
            means, shares = means[kept], sizes[kept] / len(rows)
        return cls(means * scale + middle, shares, scale, variance)

    def scattered(self, rows: Array, donors: Array) -> Array:
        """Host rows with their blanks filled at random from the donors. Both are (rows, columns).

        Each row draws a prototype by its odds, and copies from a donor that drew the same one. Such
        values scatter, and are rounded, as real ones are, so they are no evidence of a group.
        """
        rng, rows = np.random.default_rng(0), rows.copy()

        def drawn(values: Array) -> Array:
            tiles = self._nearest(values, np.arange(len(values)), rng)
            return np.concatenate([np.empty(0, np.intp), *(own for _, _, own in tiles)])

        wanted, offered, luck = drawn(rows), drawn(donors), rng.random(len(rows))
        order = np.argsort(offered, kind="stable")
        for column in np.flatnonzero(np.isnan(rows).any(axis=0)):
            able, gaps = order[~np.isnan(donors[order, column])], np.isnan(rows[:, column])
            first, last = np.searchsorted(offered[able], [wanted[gaps], wanted[gaps] + 1])
            first, last = np.where(first < last, [first, last], [[0], [len(able)]])
            picks = first + (luck[gaps] * (last - first)).astype(int)
            rows[gaps, column] = donors[able[picks], column] if len(able) else self.means[0, column]
        return rows

    def fill(self, values: Array, rows: Array) -> None:
        """In place, in (rows, columns), at the positions `rows`: from the likeliest prototype."""
        means = array_module(values).asarray(self.means)
        for some, (row, column), nearest in self._nearest(values, rows):
            values[some[row], column] = means[nearest[row], column]

    def _nearest(
        self, values: Array, rows: Array, rng: np.random.Generator | None = None
    ) -> Iterator[tuple[Array, tuple[Array, Array], Array]]:
        """For each tile of `rows`: those, the places of their blanks, and their prototypes."""
        xp, middle = array_module(values), self.means.mean(axis=0)
        scaled = (self.means - middle) / self.scale
        # A cost is the squared distance over the cells present, less a term common to all.
        costs = (scaled**2).sum(axis=1) - 2 * self.variance * np.log(self.shares)
        terms = np.vstack([-2 * (scaled / self.scale).T, -(scaled**2).T])
        middle, costs, terms = map(xp.asarray, (middle, costs, terms))
        step = len(rows) if on_device(values) else max(256, TILE_CELLS // len(middle))
        for some in (rows[first : first + step] for first in range(0, len(rows), step or 1)):
            steps = values[some] - middle
            blank = xp.isnan(steps)
            places = xp.nonzero(blank)
            steps[places] = 0
            own = steps @ terms[: len(middle)]
            own += blank.astype(terms.dtype) @ terms[len(middle) :]
            own += costs - 2 * self.variance * rng.gumbel(size=own.shape) if rng else costs
            yield some, places, own.argmin(axis=1)
