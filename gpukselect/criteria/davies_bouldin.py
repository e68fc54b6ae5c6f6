"""Davies and Bouldin (1979): each cluster's overlap with its worst neighbour. Lower is better."""

import numpy as np

from ..kmeans.fit import Fit

PAIR_VALUES = 2**22  # differences held at once


def davies_bouldin(fit: Fit) -> float:
    filled = fit.weights > 0
    centers, spreads = fit.centers[filled], fit.distances[filled] / fit.weights[filled]
    if len(centers) < 2:
        return np.nan
    worst = np.empty(len(centers))
    step = max(1, PAIR_VALUES // centers.size)
    for first in range(0, len(centers), step):
        rows = np.arange(first, min(first + step, len(centers)))
        steps = centers[rows, None] - centers
        gaps = np.sqrt(np.vecdot(steps, steps))
        joint = spreads[rows, None] + spreads
        ratios = np.divide(joint, gaps, out=np.full_like(gaps, np.inf), where=gaps > 1e-14 * joint)
        ratios[rows - first, rows] = 0
        worst[rows] = ratios.max(axis=1)
    return float(worst.mean())
