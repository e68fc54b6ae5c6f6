"""The rows, coloured by cluster, with their numbered centres."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, SymmetricalLogLocator

from ...data.block import Array
from ...messages.words import counted
from ..findings import Findings
from ..wording import amounts
from .canvas import badge, dress, panel
from .plane import Plane, flatten
from .plot_sample import PlotSample, plot_sample

NUMBERED = 120  # the most centres that have room for a number
SMALL = 0.05  # of the mean cluster's size: below this, a cluster may lie beyond the edge
SQUEEZE = 4  # how many times wider than the bulk a view may be
BINS = 80


def plot_clusters(found: Findings, k: int, ax: Axes | None) -> Figure:
    shown = plot_sample(found, k)
    figure, ax = panel(ax)
    draw_clusters(ax, found, shown)
    return figure


def draw_clusters(ax: Axes, found: Findings, shown: PlotSample) -> None:
    k, colors = len(shown.sizes), shown.colors
    large = shown.sizes >= SMALL * shown.sizes.mean()
    bulk = large[shown.labels]
    plane = flatten(found, shown)
    low, high = _view(plane, bulk)
    inside = np.asarray(((plane.rows >= low) & (plane.rows <= high)).all(axis=1))
    places = np.clip(plane.centers, low, high)
    moved = (places != plane.centers).any(axis=1)

    title = f"Clusters at k = {k}{', from a sample' * bool(shown.caption)}"
    _set_scales(ax, plane)
    if len(low) == 1:
        dress(ax, title, plane.titles[0], "rows" if shown.sizes.dtype.kind == "i" else "weight")
        _histogram(ax, plane.rows[inside, 0], shown.weights[inside], shown.labels[inside], colors)
        places = np.column_stack([places, np.full(k, 1.08 * ax.dataLim.ymax)])
    else:
        dress(ax, title, *plane.titles)
        drawn = np.flatnonzero(inside[: shown.sampled] & _in_proportion(shown))
        weights = shown.weights[drawn] / shown.inflation[drawn]
        _scatter(ax, plane.rows[drawn], weights, colors[shown.labels[drawn]])

    if k <= NUMBERED:
        size = float(np.interp(k, [10, 40, NUMBERED], [16, 13, 11]))
        for cluster, place in enumerate(places):
            shape = "D" if moved[cluster] else "o"
            badge(ax, place, shown.ids[cluster], colors[cluster], size, shape)
    else:
        ax.scatter(places[:, 0], places[:, 1], s=14, c="white", edgecolors=list(colors), zorder=3)
    if moved.any() or not inside.all():
        far = f"◇ {counted(moved.sum(), 'centre')}" if moved.any() else "some rows"
        ax.set_title(f"{far} beyond the edge", loc="right", fontsize="small")


def _set_scales(ax: Axes, plane: Plane) -> None:
    ax.ticklabel_format(useOffset=False)
    scales = (ax.xaxis, ax.set_xscale), (ax.yaxis, ax.set_yscale)
    for (axis, set_scale), knee in zip(scales, plane.knees, strict=False):
        if knee:
            set_scale("asinh", linear_width=knee)
            axis.set_major_locator(
                SymmetricalLogLocator(base=10, linthresh=10 ** np.ceil(np.log10(knee)))
            )
            axis.set_major_formatter(lambda value, _: amounts([value])[0])
        else:  # With no step of 2.5, a year is 1970 and not 1970.0.
            axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))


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


def _in_proportion(shown: PlotSample) -> Array:
    """Which sampled rows to draw so that each stands for as many, since far rows are favoured."""
    inflation, labels = shown.inflation[: shown.sampled], shown.labels[: shown.sampled]
    # Taking every so many along the sorted labels gives each cluster its share, to within a dot.
    order, drawn = np.argsort(labels, kind="stable"), np.empty(shown.sampled, bool)
    drawn[order] = np.diff(np.rint(np.cumsum(inflation[order] / inflation.max())), prepend=0) > 0
    return drawn


def _scatter(ax: Axes, points: Array, weights: Array, colors: Array) -> None:
    """A point's ink follows the weight that the user gave it."""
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
    scale, bins = ax.xaxis.get_transform(), min(BINS, 10 + len(values) // 5)
    first, last = scale.transform(np.array([low, high]))
    even = np.linspace(first, last, bins + 1)
    edges = np.array([low, *scale.inverted().transform(even[1:-1]), high])
    floor = np.zeros(len(edges) - 1)
    for cluster in np.unique(labels):
        own = labels == cluster
        top = floor + np.histogram(values[own], edges, weights=weights[own])[0]
        ax.stairs(top, edges, baseline=floor, fill=True, color=colors[cluster])
        floor = top
