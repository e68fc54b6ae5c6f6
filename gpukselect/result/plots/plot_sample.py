"""The rows that plots show, labelled at one k."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...data.block import Array
from ...data.space import Space
from ...data.working_rows import WorkingRows
from ..findings import Findings, Preview
from ..members import nearest
from ..sparse_sample import with_points
from .canvas import cluster_colors


@dataclass(frozen=True)
class PlotSample:
    """Clusters run from 0 to k − 1, in the order of their `ids`. Coordinates are working ones.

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
    ids: Array  # the user's numbers

    @property
    def colors(self) -> Array:
        return cluster_colors(self.centers, self.ids)

    @property
    def space(self) -> Space:
        return Space.identity(self.rows.shape[1], self.rows.dtype)

    @property
    def caption(self) -> str:
        return f", sample of {self.sampled:,} rows" if self.inflation.max() > 1 else ""


def preview_of(found: Findings) -> Preview:
    if found.preview is None:
        raise ValueError(
            "This plot needs rows, and a loaded result holds none. "
            "plot(), plot_profile() and report() still work."
        )
    return found.preview


def plot_sample(found: Findings, k: int) -> PlotSample:
    preview, model = preview_of(found), found.model
    centers, sizes = model.ordered_centers(k), model.sizes(k, found.rows)
    labels = nearest(found, preview.rows, k)
    missed = np.setdiff1d(np.flatnonzero(sizes), labels)
    return PlotSample(
        _joined(preview.rows, centers[missed]),
        np.concatenate([labels, missed]),
        np.concatenate([preview.weights, sizes[missed]]),
        np.concatenate([preview.inflation, np.ones(len(missed))]),
        len(labels),
        centers,
        sizes,
        found.model.ids(k),
    )


def _joined(rows: Array, points: Array) -> Any:
    if isinstance(rows, WorkingRows):
        return with_points(rows, points)
    return np.concatenate([rows, points], dtype=rows.dtype)
