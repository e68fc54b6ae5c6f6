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

    def fill(self, lines: Array, rng: np.random.Generator | None) -> None:
        """In place, in a host sample of shape (columns, rows): as `fill_rows`, or at random.

        With `rng`, a row draws a prototype by its odds, and copies from a row that drew the same.
        Such values scatter, and are rounded, as real ones are, so they are no evidence of a group.
        """
        rows, blank = np.arange(lines.shape[1]), np.isnan(lines)
        if rng is None:
            self.fill_rows(lines.T, rows[blank.any(axis=0)])
            return
        drawn = np.concatenate([own for _, _, own in self._nearest(lines.T, rows, rng)])
        order, luck = np.argsort(drawn, kind="stable"), rng.random(len(rows))
        for column in np.flatnonzero(blank.any(axis=1)):
            donors, gaps = order[~blank[column, order]], blank[column]
            first, last = (
                np.searchsorted(drawn[donors], drawn[gaps], side) for side in ("left", "right")
            )
            first, last = np.where(first < last, [first, last], [[0], [len(donors)]])
            picks = first + (luck[gaps] * (last - first)).astype(int)
            lines[column, gaps] = (
                lines[column, donors[picks]] if len(donors) else self.means[0, column]
            )

    def fill_rows(self, values: Array, rows: Array) -> None:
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
