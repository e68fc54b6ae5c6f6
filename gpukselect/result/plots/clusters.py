"""The rows, coloured by cluster, with their numbered centres."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...data.block import Array
from ...messages.words import counted
from ..findings import Findings
from .canvas import badge, cluster_colors, dress, panel
from .plane import Plane, flatten
from .plot_sample import PlotSample, plot_sample

NUMBERED = 120  # the most centres that have room for a number
SMALL = 0.05  # of the mean cluster's size: below this, a cluster does not steer the view
SQUEEZE = 4  # how many times wider than the bulk a view may be
BINS = 80


def plot_clusters(found: Findings, k: int, ax: Axes | None) -> Figure:
    shown = plot_sample(found, k)
    figure, ax = panel(ax)
    draw_clusters(ax, found, shown)
    return figure


def draw_clusters(ax: Axes, found: Findings, shown: PlotSample) -> None:
    k, colors = len(shown.sizes), cluster_colors(shown.centers)
    large = shown.sizes >= SMALL * shown.sizes.mean()
    bulk = large[shown.labels]
    plane = flatten(found, shown, bulk)
    low, high = _view(plane, bulk)
    inside = np.asarray(((plane.rows >= low) & (plane.rows <= high)).all(axis=1))
    places = np.clip(plane.centers, low, high)
    moved = (places != plane.centers).any(axis=1)

    title = f"Clusters at k = {k}{shown.caption}"
    if len(low) == 1:
        dress(ax, title, plane.titles[0], "rows" if shown.sizes.dtype.kind == "i" else "weight")
        _histogram(ax, plane.rows[inside, 0], shown.weights[inside], shown.labels[inside], colors)
        places = np.column_stack([places, np.full(k, 1.08 * ax.dataLim.ymax)])
    else:
        dress(ax, title, *plane.titles)
        drawn = np.flatnonzero(inside[: shown.sampled])
        _scatter(ax, plane.rows[drawn], shown.weights[drawn], colors[shown.labels[drawn]])

    if k <= NUMBERED:
        size = float(np.interp(k, [10, 40, NUMBERED], [16, 13, 11]))
        for cluster, place in enumerate(places):
            badge(ax, place, cluster, colors[cluster], size, "D" if moved[cluster] else "o")
    else:
        ax.scatter(places[:, 0], places[:, 1], s=14, c="white", edgecolors=list(colors), zorder=3)
    if moved.any() or not inside.all():
        far = f"◇ {counted(moved.sum(), 'centre')}" if moved.any() else "some rows"
        ax.set_title(f"{far} beyond the edge", loc="right", fontsize="small")


def _view(plane: Plane, bulk: Array) -> tuple[Array, Array]:
    """The corners of a box around everything, unless a few far rows would squeeze the rest."""
    every = np.concatenate([plane.rows, plane.centers])
    low, high = plane.rows[bulk].min(axis=0), plane.rows[bulk].max(axis=0)
    span = high - low
    squeezed = (np.ptp(every, axis=0) > SQUEEZE * span) & (span > 0)
    return (
        np.where(squeezed, low - 0.15 * span, every.min(axis=0)),
        np.where(squeezed, high + 0.15 * span, every.max(axis=0)),
    )


def _scatter(ax: Axes, points: Array, weights: Array, colors: Array) -> None:
    """A point's ink follows its weight, since the sample favours far rows."""
    area, alpha = (
        np.interp(len(points), [100, 1000, 5000], v) for v in ([30, 14, 8], [0.9, 0.7, 0.6])
    )
    colors[:, 3] = alpha * np.clip(weights / np.median(weights), 0.4, 1)
    ax.scatter(
        points[:, 0], points[:, 1], s=area, c=colors, linewidths=0, rasterized=len(points) > 1000
    )


def _histogram(ax: Axes, values: Array, weights: Array, labels: Array, colors: Array) -> None:
    low, high = float(values.min()), float(values.max())
    if high - low <= 1e-13 * abs(high):  # one value, but for rounding
        reach = max(0.5, 1e-3 * abs(high))
        low, high = low - reach, high + reach
    edges = np.linspace(low, high, min(BINS, 10 + len(values) // 5) + 1)
    floor = np.zeros(len(edges) - 1)
    for cluster in np.unique(labels):
        own = labels == cluster
        top = floor + np.histogram(values[own], edges, weights=weights[own])[0]
        ax.stairs(top, edges, baseline=floor, fill=True, color=colors[cluster])
        floor = top
