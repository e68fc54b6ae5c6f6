"""Caliński and Harabasz (1974): variance between clusters over that within. Higher is better."""

import numpy as np

from ..kmeans.fit import Fit


def calinski_harabasz(fit: Fit, observations: float) -> float:
    k = np.count_nonzero(fit.weights)
    if not 1 < k < observations:
        return np.nan
    between = fit.inertia_from(fit.weights @ fit.means / fit.weights.sum())
    within = fit.inertia - fit.inertia_from(fit.centers)
    if within <= 0:
        return np.inf if between > 0 else np.nan
    return float(between * (observations - k) / (within * (k - 1)))
