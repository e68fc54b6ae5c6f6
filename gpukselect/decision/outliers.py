"""Clusters that hold only a few stray rows."""

import numpy as np

from ..data.block import Array
from ..sweep.fit import Fit

FEW_ROWS = 15  # too few for a valley to be tested
FAR = 5  # in radii of the nearest ordinary cluster


def scant(sizes: Array) -> Array:
    """Which counts of rows are few, and under a tenth of that of the typical row's cluster."""
    return sizes < min(FEW_ROWS, sizes @ sizes / sizes.sum() / 10)


def outlying(fit: Fit, row_weight: float) -> Array:
    """Which clusters have few rows, far from the rest."""
    sizes = fit.weights
    few = (sizes > 0) & scant(sizes / row_weight)
    ordinary = (sizes > 0) & ~few
    centers, spreads = fit.centers[ordinary], fit.inertias[ordinary] / sizes[ordinary]
    for cluster in np.flatnonzero(few):
        squared = ((centers - fit.centers[cluster]) ** 2).sum(axis=1)
        few[cluster] = squared.min() > FAR**2 * spreads[squared.argmin()]
    return few
