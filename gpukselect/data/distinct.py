"""Which rows are copies of one another."""

import numpy as np

from .block import Array

LEADING = 8


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """The distinct rows of a host array, and which of them each row is."""
    # The first few columns nearly always tell the rows apart, and then they give the same order.
    for keys in [rows[:, :LEADING]] * (rows.shape[1] > 4 * LEADING) + [rows]:
        keys = np.ascontiguousarray(keys + 0)  # −0 becomes 0
        as_bytes = keys.view(f"V{keys.shape[1] * keys.itemsize}").ravel()
        _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
        if len(first) == len(rows):
            break
    return rows[first], inverse
