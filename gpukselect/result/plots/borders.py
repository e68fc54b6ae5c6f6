"""How the rows lie across the closest borders: whether they thin out there, or run on."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

from ...backends.compiled.layout import padded
from ...data.block import Array
from ...data.working_rows import WorkingRows
from ...decision.observations import DIRECTIONS
from ...decision.valleys import PLACES, profiles
from ..findings import Findings
from ..sparse_sample import coordinates, leading_axes
from .canvas import GREY, SIZE, badge, dress, panel, remark
from .plot_sample import PlotSample, plot_sample

BORDERS = 6
LEAST_ROWS = 3  # in the sample, for a cluster to have a shape
ROWS_PER_BIN = 8


def plot_borders(found: Findings, k: int, ax: Axes | None) -> Figure:
    shown = plot_sample(found, k)
    figure, ax = panel(ax, (SIZE[0], borders_height(k)))
    draw_borders(ax, shown)
    return figure


def borders_height(k: int) -> float:
    return 1.9 + 0.4 * min(k, BORDERS + 1)


def draw_borders(ax: Axes, shown: PlotSample) -> None:
    dress(ax, f"Rows across the closest borders at k = {len(shown.sizes)}")
    ax.spines["left"].set_visible(False)
    borders, colors = closest_borders(shown), shown.colors
    if not borders:
        remark(ax, "A border needs 2 clusters of several rows.")
        return
    reach = (PLACES[1] - PLACES[0]) / 2
    for level, (pair, (weights, squares)) in enumerate(borders.items()):
        # Few rows get wider bins, or chance would look like gaps.
        rows = weights.sum() ** 2 / (squares.sum() or 1)
        heights = weights.reshape(-1, 2 if rows < ROWS_PER_BIN * len(weights) else 1).sum(axis=1)
        heights = 0.82 * heights / (heights.max() or 1) - level
        edges = np.linspace(PLACES[0] - reach, PLACES[-1] + reach, len(heights) + 1)
        half = len(heights) // 2
        for side, cluster in enumerate(pair):
            bars = heights[side * half :][:half], edges[side * half :][: half + 1]
            ax.stairs(*bars, baseline=-level, fill=True, color=colors[cluster], alpha=0.85, lw=0)
            badge(ax, (side, 0.06 - level), shown.ids[cluster], colors[cluster], 14)
        ax.axhline(-level, color=GREY, linewidth=0.6)
    ax.axvline(0.5, color=ax.xaxis.label.get_color(), linestyle="--", linewidth=1)
    ax.set_xticks([0, 0.5, 1], ["one centre", "the border", "the other centre"])
    ax.set(yticks=[], xlim=(-0.5, 1.5), ylim=(0.8 - len(borders), 0.9))
    ax.set_xlabel("Between natural groups, the rows thin out at the border.", size="small")
    ax.spines["bottom"].set_visible(False)


def closest_borders(shown: PlotSample) -> dict[tuple[int, int], Array]:
    """By pair of clusters, closest first, the (2, bins) profile that the choice of k also reads."""
    kept = np.flatnonzero(np.bincount(shown.labels, minlength=len(shown.sizes)) >= LEAST_ROWS)
    if len(kept) < 2:
        return {}
    distances = cdist(shown.centers[kept], shown.centers[kept])
    np.fill_diagonal(distances, np.inf)
    partners = distances.argmin(axis=1)
    labels = np.where(np.isin(shown.labels, kept), kept.searchsorted(shown.labels), -1)
    if isinstance(rows := shown.rows, WorkingRows):
        rows = coordinates(rows, leading_axes(rows, DIRECTIONS))
    rows = padded(rows, rows.dtype)
    across = profiles(rows, shown.weights, labels.astype(np.int32), np.eye(len(kept))[partners])
    borders: dict[tuple[int, int], Array] = {}
    for at in np.argsort(distances.min(axis=1), kind="stable"):
        pair = int(kept[at]), int(kept[partners[at]])
        if pair[::-1] not in borders and len(borders) < BORDERS:
            borders[pair] = across[at]
    return borders
