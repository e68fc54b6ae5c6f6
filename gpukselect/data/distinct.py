"""Which rows are copies of one another."""

import numpy as np

from .block import Array


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """The distinct rows of a host array, and which of them each row is."""
    rows = np.ascontiguousarray(rows + 0)  # −0 becomes 0
    as_bytes = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
    return rows[first], inverse
