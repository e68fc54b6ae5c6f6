"""Schwarz's (1978) criterion for a spherical Gaussian mixture. Lower is better."""

import numpy as np

from ..kmeans.fit import Fit


def bic(fit: Fit, observations: float, unit: float = 1.0, columns: int = 0) -> float:
    """The clusters' shares are the weights, one variance is pooled, and each row has one cluster.

    `unit` is the length of one working unit. `columns` counts any that the fit leaves out.
    """
    shares = fit.weights[fit.weights > 0] / fit.weights.sum()
    k, columns = len(shares), columns or fit.centers.shape[1]
    if fit.inertia <= 0:
        return -np.inf
    log_variance = np.log(fit.inertia / (fit.weights.sum() * columns)) + 2 * np.log(unit)
    per_row = shares @ np.log(shares) - columns / 2 * (np.log(2 * np.pi) + log_variance + 1)
    parameters = (k - 1) + k * columns + 1
    return float(parameters * np.log(observations) - 2 * observations * per_row)
