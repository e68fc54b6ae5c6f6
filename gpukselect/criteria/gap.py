"""The gap statistic of Tibshirani, Walther and Hastie (2001). Higher is better."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.block import Array, Block, to_host
from ..kmeans.sample_fits import SampleFits
from ..messages.progress import track

REFERENCES = 10
ROWS = 2048
ROWS_PER_CLUSTER = 20
RESTARTS = 3


def gaps(sample_fits: SampleFits, ks: Sequence[int], observations: float) -> tuple[Array, Array]:
    """The gap at each k, and its standard error."""
    size = max(ROWS, ROWS_PER_CLUSTER * max(ks))
    if (
        len(sample_fits) > size
    ):  # Inertia per row depends on the number of rows, so the two must match.
        sample_fits = sample_fits.thinned(size).fitted(ks)
    rows = to_host(sample_fits.block.values)
    centred = rows - np.average(rows, axis=0, weights=sample_fits.weights)
    axes = np.linalg.svd(centred * np.sqrt(sample_fits.weights)[:, None], full_matrices=False)[2]
    sides = np.ptp(centred @ axes.T, axis=0)

    # A box has the same inertia however it is turned, so the references stay on its axes.
    count = min(size, round(observations))
    references = []
    for _ in track(range(REFERENCES), REFERENCES):
        box = ((sample_fits.rng.random((count, len(sides))) - 0.5) * sides).astype(rows.dtype)
        block = Block(sample_fits.backend.xp.asarray(box), np.ones(count))
        flat = replace(sample_fits, block=block, spherical=False, n_init=RESTARTS, fits={})
        references.append(_mean_inertias(flat.fitted(ks), ks))
    return gap(np.array(references), _mean_inertias(sample_fits, ks))


def gap(references: Array, observed: Array) -> tuple[Array, Array]:
    """From the inertias of the references, (references, ks), and those of the data."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(references)
        errors = logs.std(axis=0) * np.sqrt(1 + 1 / len(logs))
        return logs.mean(axis=0) - np.log(observed), errors


def gap_pick(values: pd.Series, errors: pd.Series) -> int:
    """The smallest k within one standard error of the largest gap."""
    top = values.idxmax()
    return int(values.index[values >= values[top] - np.nan_to_num(errors[top])][0])


def _mean_inertias(sample_fits: SampleFits, ks: Sequence[int]) -> Array:
    inertias = sample_fits.inertias
    return np.array([inertias.get(k, np.nan) for k in ks]) / sample_fits.weights.sum()
