"""Clusters that hold only a few far rows."""

import numpy as np

from ..criteria.trial import Trial
from ..data.block import Array
from ..sweep.fit import Fit
from .evidence import shifted_distances

FEW_ROWS = 15  # too few for a valley to be tested
FAR = 5  # in radii of the nearest ordinary cluster
VERY_FAR = 10
ROUNDS = 3


def scant(sizes: Array, least: float) -> Array:
    """Which sizes are under `least`, and under a tenth of that of the typical row's cluster."""
    return sizes < min(least, sizes @ sizes / sizes.sum() / 10)


def outlying(fit: Fit, row_weight: float, far: float = FAR) -> Array:
    """Which clusters have few rows, far from the rest."""
    sizes = fit.weights
    few = (sizes > 0) & scant(sizes, FEW_ROWS * row_weight)
    if few.any():
        ordinary = np.flatnonzero((sizes > 0) & ~few)
        nearest = ordinary[
            shifted_distances(fit.centers[few], fit.centers[ordinary]).argmin(axis=1)
        ]
        steps, spreads = (
            fit.centers[nearest] - fit.centers[few],
            fit.inertias[nearest] / sizes[nearest],
        )
        few[few.nonzero()] = (np.vecdot(steps, steps) > far**2 * spreads) & (spreads > 0)
    return few


def without_outliers(trial: Trial) -> Trial:
    """Refit without the rows that any k sets apart, since they use up centres and hide elbows."""
    for _ in range(ROUNDS):
        flags = {k: outlying(fit, trial.row_weight) for k, fit in trial.fits.items()}
        flags = {k: few for k, few in flags.items() if few.any()}
        if not flags:
            break
        labelings = trial.labels(trial.fits[k] for k in flags)
        far = np.any([few[row] for few, row in zip(flags.values(), labelings, strict=True)], axis=0)
        trial = trial.subset(np.flatnonzero(~far)).fitted(trial.fits)
        if 2 * max(few.sum() for few in flags.values()) < max(flags):
            break  # There were centres to spare, so no far row is left.
    return trial


def centers_for(groups: int, trial: Trial) -> int:
    """The k that gives the groups a centre each, and the outliers theirs."""
    spent = {k: int(outlying(fit, trial.row_weight).sum()) for k, fit in trial.fits.items()}
    if exact := [k for k in spent if k - spent[k] == groups]:
        # Rows that take no centre from a group get one only if they are very far.
        remote = (
            k
            for k in exact
            if outlying(trial.fits[k], trial.row_weight, VERY_FAR).sum() == spent[k]
        )
        return max(remote, default=exact[0])
    return groups + spent[min((k for k in spent if k - spent[k] > groups), default=max(spent))]
