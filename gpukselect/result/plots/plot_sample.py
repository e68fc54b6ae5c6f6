"""The rows that plots show, labelled at one k."""

from dataclasses import dataclass

import numpy as np

from ...backends.numpy.cpu_backend import NumpyBackend
from ...data.block import Array
from ...data.space import Space
from ...kmeans.fit import host_labels
from ..findings import Findings, Preview


@dataclass(frozen=True)
class PlotSample:
    """Clusters are numbered as the user sees them, and coordinates are the working ones.

    The sampled rows come first. Each cluster that the sample missed then has its centre as one
    more row, with the cluster's whole weight, so that no cluster is lost from a picture.
    """

    rows: Array
    labels: Array
    weights: Array
    inflation: Array
    sampled: int  # how many of the rows are real
    centers: Array
    sizes: Array  # true, over all rows

    @property
    def space(self) -> Space:
        return Space.identity(self.rows.shape[1], self.rows.dtype)

    @property
    def caption(self) -> str:
        return f", sample of {self.sampled:,} rows" if self.inflation.max() > 1 else ""


def preview_of(found: Findings) -> Preview:
    if found.preview is None:
        raise ValueError(
            "This plot needs rows, and a loaded result holds none. plot() and report() still work."
        )
    return found.preview


def plot_sample(found: Findings, k: int) -> PlotSample:
    preview, model = preview_of(found), found.model
    centers, sizes = model.ordered_centers(k), found.sizes_for(k)
    labels = nearest(found, preview.rows, k)
    missed = np.setdiff1d(np.flatnonzero(sizes), labels)
    return PlotSample(
        np.concatenate([preview.rows, centers[missed]], dtype=preview.rows.dtype),
        np.concatenate([labels, missed]),
        np.concatenate([preview.weights, sizes[missed]]),
        np.concatenate([preview.inflation, np.ones(len(missed))]),
        len(labels),
        centers,
        sizes,
    )


def nearest(found: Findings, rows: Array, k: int) -> Array:
    """The clusters of working rows."""
    with NumpyBackend(None) as backend:
        return host_labels(backend, rows, found.model.numbered_centers(k))[0]
