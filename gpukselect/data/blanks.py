"""Fill a row's blanks from the typical row that it is most like in its other columns.

A column's median would put the row between groups, and such rows together would pass for a group.
"""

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

    def fill(self, lines: Array, rng: np.random.Generator | None = None) -> None:
        """In place, in (columns, rows): from the likeliest prototype or, with `rng`, at random.

        Random values scatter as real ones do, so they are no evidence of a group.
        """
        xp = array_module(lines)
        self.fill_rows(lines.T, xp.flatnonzero(xp.isnan(lines).any(axis=0)), rng)

    def fill_rows(self, values: Array, rows: Array, rng: np.random.Generator | None = None) -> None:
        """Likewise in (rows, columns), of which only those at the positions `rows` have blanks."""
        xp, middle = array_module(values), self.means.mean(axis=0)
        scaled = (self.means - middle) / self.scale
        # A cost is the squared distance over the cells present, less a term common to all.
        costs = (scaled**2).sum(axis=1) - 2 * self.variance * np.log(self.shares)
        terms = np.vstack([-2 * (scaled / self.scale).T, -(scaled**2).T])
        means, middle, costs, terms = map(xp.asarray, (self.means, middle, costs, terms))
        step = len(rows) if on_device(values) else max(256, TILE_CELLS // len(middle))
        for some in (rows[first : first + step] for first in range(0, len(rows), step or 1)):
            steps = values[some] - middle
            blank = xp.isnan(steps)
            row, column = xp.nonzero(blank)
            steps[row, column] = 0
            own = steps @ terms[: len(middle)]
            own += blank.astype(terms.dtype) @ terms[len(middle) :]
            own += costs - 2 * self.variance * rng.gumbel(size=own.shape) if rng else costs
            fills = means[own.argmin(axis=1)[row], column]
            if rng:
                fills += rng.normal(size=len(fills)) * self.scale[column] * self.variance**0.5
            values[some[row], column] = fills
