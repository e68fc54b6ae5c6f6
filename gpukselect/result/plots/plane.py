"""Flatten the shown rows and the centres to one or two axes, and name those axes."""

from dataclasses import dataclass

import numpy as np

from ...backends.numpy.cpu_backend import NumpyBackend
from ...data.block import Array
from ...kmeans.projection import leading_directions
from ..findings import Findings
from .canvas import shortened
from .plot_sample import PlotSample

SPARE_DIRECTIONS = 16  # The leading two are found precisely among these.


@dataclass(frozen=True)
class Plane:
    rows: Array
    centers: Array
    titles: list[str]


def flatten(found: Findings, shown: PlotSample, bulk: Array) -> Plane:
    """Up to two columns keep their units. More give the principal components of the `bulk` rows."""
    columns, space = shown.rows.shape[1], found.model.space
    names = found.model.titles
    if columns <= 2 and space.spherical:
        titles = [f"{shortened(name, 36)} (rows cut to length 1)" for name in names]
        return Plane(shown.rows, shown.centers, titles)
    if columns <= 2:
        titles = [shortened(name, 60) for name in names]
        return Plane(space.to_input(shown.rows), space.to_input(shown.centers), titles)

    rows, shares = shown.rows[bulk], shown.weights[bulk] / shown.weights[bulk].sum()
    mean = shares @ rows
    spread = (rows - mean) * np.sqrt(shares)[:, None]
    with NumpyBackend(None) as backend:
        count = min(columns, SPARE_DIRECTIONS)
        basis = leading_directions(backend, spread, count, np.random.default_rng(0))
    scores = spread @ basis
    variances, turns = np.linalg.eigh(scores.T @ scores)
    axes = basis @ turns[:, :-3:-1]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
    explained = variances[:-3:-1] / (np.vdot(spread, spread) or 1)

    titles = []
    for number, (loadings, share) in enumerate(zip(axes.T, explained, strict=True), 1):
        strongest = np.argsort(-np.abs(loadings))[:3]
        terms = [
            f"{'+' if loadings[at] > 0 else '−'} {shortened(names[at], 18)}"
            for at in strongest
            if abs(loadings[at]) > 0.3 * loadings[strongest[0]]
        ]
        titles.append(f"PC {number} ({share:z.0%} of the variance)\nled by {', '.join(terms)}")
    axes *= space.unit
    return Plane((shown.rows - mean) @ axes, (shown.centers - mean) @ axes, titles)
