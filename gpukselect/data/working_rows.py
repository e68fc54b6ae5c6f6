"""Sparse rows in working coordinates. A shift would fill them, so it is kept beside them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .block import Array, array_module
from .space import Space
from .sparse_rows import SparseRows, UsedColumns, sums_by

ROUNDING = 2.0**-46  # A difference under this share of its terms is what is left of 0.


@dataclass(frozen=True, eq=False)
class WorkingRows(SparseRows):
    """Working row i = stored row i − pulls[i] × shift, in float64 and in the space's columns."""

    squares: Array  # (rows,): their squared lengths, with any columns that the space leaves out
    pulls: Array  # (rows,): 1, or under cosine 1 over the length; 0 for a row with no direction
    leans: Array  # (rows,): each stored row's dot product with the shift
    shift: Array | None  # (columns,)

    def _by_row(self) -> dict[str, Any]:
        return {"squares": self.squares, "pulls": self.pulls, "leans": self.leans}

    def only(self, columns: UsedColumns) -> "WorkingRows":
        """For products with points that are 0 in every other column."""
        shift = self.shift if self.shift is None else self.shift[columns.places]
        return replace(columns.take(self), shift=shift)

    def dense(self) -> Array:
        stored = super().dense()
        return stored if self.shift is None else stored - self.pulls[:, None] * self.shift


def working_rows(values: Any, space: Space) -> WorkingRows:
    """From sparse or dense rows of the input, on the same device. A NaN shows in `squares`."""
    if isinstance(values, WorkingRows):
        return values
    if space.treatment:  # Only a model of dense rows has one, and it may move a 0.
        values = space.treated(values.dense() if isinstance(values, SparseRows) else values)
    rows = values if isinstance(values, SparseRows) else SparseRows.of_dense(values)
    xp = array_module(rows)
    squares = xp.zeros(len(rows))
    with np.errstate(over="ignore", invalid="ignore"):
        if space.columns and len(space.shift) < rows.width:
            given, rows = rows, space.columns.take(rows)
            if len(rows.data) < len(given.data):
                unseen = xp.asarray(space.columns.numbers)[given.indices] == 0
                outside = given.data[unseen].astype(np.float64) / space.unit
                squares = sums_by(given.owners()[unseen], outside**2, len(rows))

        data, owners = rows.data.astype(np.float64, copy=False), rows.owners()
        factor = 1 / (space.scale * space.unit)
        if (factor != 1).any():
            data = data * xp.asarray(factor)[rows.indices]
        lengths = squares + sums_by(owners, data * data, len(rows))
        pulls, leans, shift = xp.ones(len(rows)), xp.zeros(len(rows)), None
        if space.shift.any():
            shift = xp.asarray(space.shift * factor)
            leans = sums_by(owners, data * shift[rows.indices], len(rows))
            lengths = difference(lengths + (shift * shift).sum(), 2 * leans)
        if space.spherical:
            pulls = (lengths > 0) / xp.sqrt(xp.where(lengths > 0, lengths, 1))
            data, leans = data * pulls[owners], leans * pulls
            lengths = xp.where(xp.isfinite(lengths), xp.sign(lengths), lengths)
    return WorkingRows(data, rows.indices, rows.indptr, rows.width, lengths, pulls, leans, shift)


def difference(terms: Array, less: Array) -> Array:
    """terms − less, which cannot truly be negative, and exactly 0 where only rounding is left."""
    left = terms - less
    left[left < ROUNDING * terms] = 0
    return left
