"""Flatten the shown rows and the centres to one or two axes, and name those axes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...backends.numpy.cpu_backend import NumpyBackend
from ...data.block import Array
from ...data.working_rows import WorkingRows
from ...kmeans.projection import principal_components
from ..column_runs import column_runs
from ..findings import Findings
from ..members import remembered
from ..sparse_sample import coordinates, sparse_components
from ..wording import shortened
from .plot_sample import PlotSample, plot_sample

SPARE_DIRECTIONS = 16  # The leading two are found precisely among these.


@dataclass(frozen=True)
class Plane:
    rows: Array
    centers: Array
    titles: list[str]
    knees: Sequence[float] = (0, 0)  # above which an axis is logarithmic; 0 if it is not


def flatten(found: Findings, shown: PlotSample) -> Plane:
    """Up to two columns keep their units. More give the first two principal components."""
    columns, space, names = shown.rows.shape[1], found.model.space, found.model.titles
    if columns <= 2 and space.spherical:
        titles = [f"{shortened(name, 36)} (rows cut to length 1)" for name in names]
        return Plane(shown.rows, shown.centers, titles)
    if columns <= 2:
        titles = [shortened(name, 60) for name in names]
        knees = space.treatment.knees.tolist() if space.treatment else [0] * columns
        titles = [
            f"{title} (log scale)" if knee else title
            for title, knee in zip(titles, knees, strict=True)
        ]
        return Plane(space.to_input(shown.rows), space.to_input(shown.centers), titles, knees)
    mean, axes, titles = _components(found)
    rows, centers = _about(shown.rows, mean, axes), (shown.centers - mean) @ axes
    if space.spherical:  # A centre has length 1, and so lies far outside the mean of its rows.
        for cluster in np.unique(shown.labels):
            own = shown.labels == cluster
            centers[cluster] = np.average(rows[own], axis=0, weights=shown.weights[own])
    return Plane(rows, centers, titles)


@remembered
def _components(found: Findings) -> tuple[Array, Array, list[str]]:
    """The rows' mean, their two leading directions as (columns, 2), and a title for each."""
    # Each cluster gets its true weight, since a small far one can hold most of the variance.
    shown = plot_sample(found, max(found.model.centers))
    rows, masses = shown.rows, np.bincount(shown.labels, shown.weights)
    shares = shown.weights * shown.sizes[shown.labels] / masses[shown.labels]
    shares /= shares.sum()
    if isinstance(rows, WorkingRows):
        components, variance = sparse_components(rows, SPARE_DIRECTIONS, shares)
    else:
        with NumpyBackend(None) as backend:
            components = principal_components(backend, rows, SPARE_DIRECTIONS, shares)
        variance = (shares @ (rows - components.mean) ** 2).sum()
    # One row has only one component.
    mean, axes = components.mean, np.pad(components.axes, ((0, 0), (0, 1)))[:, :2]
    explained = np.append(components.variances, 0) / (variance or 1)
    titles = [
        f"PC {at + 1} ({explained[at]:z.0%} of the variance){_leaders(found, axes[:, at])}"
        for at in range(2)
    ]
    return mean, axes * found.model.space.unit, titles


def _about(rows: Array, mean: Array, axes: Array) -> Array:
    if isinstance(rows, WorkingRows):
        return coordinates(rows, axes.T) - mean @ axes
    return (rows - mean) @ axes


def _leaders(found: Findings, loadings: Array) -> str:
    if column_runs(found).nameless and not found.model.of_terms:
        return ""
    strongest = np.argsort(-np.abs(loadings))[:2]
    terms = [
        f"{'high' if loadings[at] > 0 else 'low'} {shortened(found.model.titles[at], 20)}"
        for at in strongest
        if abs(loadings[at]) > 0.3 * loadings[strongest[0]]
    ]
    return f"\n{', '.join(terms)} →"
