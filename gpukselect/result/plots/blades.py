"""Silhouette blades: each cluster's rows, sorted by their silhouettes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...backends.numpy.cpu_backend import NumpyBackend
from ...backends.sparse_backend import suited
from ...criteria.silhouette import DISTANCES
from ...criteria.silhouette_sample import estimate
from ...data.block import Array, Block
from ..findings import Findings
from ..summary import numerals
from .canvas import GREY, SIZE, dress, panel, remark
from .plot_sample import PlotSample, plot_sample, preview_of

NAMED = 60  # the most clusters that get a line of text each


def plot_blades(found: Findings, k: int, ax: Axes | None) -> Figure:
    shown = plot_sample(found, k)
    figure, ax = panel(ax, blades_size(k))
    draw_blades(ax, found, shown)
    return figure


def blades_size(k: int) -> tuple[float, float]:
    return SIZE[0], max(SIZE[1], 1 + 0.22 * min(k, NAMED))


def draw_blades(ax: Axes, found: Findings, shown: PlotSample) -> None:
    k = len(shown.sizes)
    dress(ax, f"Silhouettes at k = {k}", f"silhouette{shown.caption}", "cluster (size)")
    if k == 1:
        remark(ax, "A silhouette needs at least 2 clusters.")
        return
    widths, mean = _widths(found, shown)
    # Part of the height is shared equally, so that the smallest cluster can be seen and named.
    equal = min(0.75, 0.04 * k)
    heights = equal / k + (1 - equal) * shown.sizes / shown.sizes.sum()
    gap = min(0.015, 0.12 / k)
    tops = np.cumsum(heights + gap) - heights
    middles = tops + heights / 2
    for cluster, color in enumerate(shown.colors):
        rows = np.flatnonzero(shown.labels == cluster)
        # One row drawn from many has no neighbour in the sample, so its score means nothing.
        if len(rows) > 1 or (shown.inflation[rows[rows < shown.sampled]] == 1).any():
            rows = rows[np.argsort(-widths[rows])]
            steps = np.cumsum([0, *shown.weights[rows]])
            edges = tops[cluster] + heights[cluster] * steps / steps[-1]
            ax.stairs(widths[rows], edges, orientation="horizontal", fill=True, color=color)
            excuse = "" if widths[rows].any() else "scores 0"
        else:
            excuse = "too few of its rows are in the sample" if len(rows) else "empty"
        if excuse and k <= NAMED:
            ax.text(0.01, middles[cluster], excuse, color=GREY, va="center", fontsize="small")

    sizes = numerals(shown.sizes)
    named = range(0, k, -(-k // NAMED))
    ax.set_yticks(middles[named], [f"{shown.ids[c]} ({sizes[c]})" for c in named], fontsize="small")
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.axvline(mean, color=ax.xaxis.label.get_color(), linestyle="--", linewidth=1.2)
    ax.set_title(f"mean {mean:.3f} (dashed)", loc="right", fontsize="medium")
    ax.set(xlim=(min(0, widths.min()) - 0.03, 1), ylim=(tops[-1] + heights[-1] + gap, 0))
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)


def _widths(found: Findings, shown: PlotSample) -> tuple[Array, float]:
    """Each shown row's silhouette, and the table's mean or else the sample's."""
    distance = DISTANCES[found.metric]
    block = Block(shown.rows, shown.weights, shown.labels[None])
    terms = [shown.sizes.astype(float)], shown.space, distance, preview_of(found).repeat
    with NumpyBackend(None) as backend:
        scores = estimate(suited(backend, shown.rows), block, shown.inflation, *terms)
    mean = found.table.loc[len(shown.sizes)].get("silhouette", np.nan)
    return scores.widths[0], float(scores.means[0] if np.isnan(mean) else mean)
