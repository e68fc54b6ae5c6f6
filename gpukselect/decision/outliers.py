"""Clusters that hold only a few stray rows."""

from ..data.block import Array

FEW_ROWS = 15  # too few for a valley to be tested


def strays(sizes: Array) -> Array:
    """Which counts of rows are few, and under a tenth of that of the typical row's cluster."""
    return sizes < min(FEW_ROWS, sizes @ sizes / sizes.sum() / 10)
