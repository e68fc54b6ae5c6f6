"""What marks each cluster: a shaded table of typical values or, for ordered columns, curves."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from ..findings import Findings
from ..overview import Curves, Grid, curves, grid
from ..wording import percent, shortened
from .canvas import GREY, SIZE, badge, cluster_colors, dress, literal, panel

SHADES = LinearSegmentedColormap.from_list("shades", ["#3F9FDB", "white", "#F09A1A"])
WRITTEN = 14  # the most clusters whose figures have room
NUMBERED = 60
TICKS = 8


def plot_profile(found: Findings, k: int, ax: Axes | None) -> Figure:
    if (ordered := curves(found, k)) is not None:
        figure, ax = panel(ax)
        _draw_curves(ax, found, ordered)
    else:
        table = grid(found, k)
        size = float(np.clip(3.5 + 0.7 * k, SIZE[0], 13)), 1.6 + 0.3 * len(table.lines)
        figure, ax = panel(ax, size)
        _draw_grid(ax, found, k, table)
    return figure


def _draw_grid(ax: Axes, found: Findings, k: int, table: Grid) -> None:
    strengths = np.array([[*line.strengths, 0] for line in table.lines])
    edges = np.arange(k + 2) - 0.5, np.arange(len(strengths) + 1) - 0.5
    ax.pcolormesh(*edges, strengths, cmap=SHADES, vmin=-1, vmax=1, ec="white", lw=k <= NUMBERED)
    ids, sizes = found.model.ids(k), found.model.weights_for(k)
    heads = [*map(str, ids), "all"]
    key = "Orange is higher than overall, and blue is lower."
    if k <= WRITTEN:
        for at, share in enumerate(sizes / sizes.sum()):
            heads[at] += f"\n{percent(share).replace('under ', '<').replace('over ', '>')}"
        for y, line in enumerate(table.lines):
            for x, text in enumerate(line.texts):
                ax.text(x, y, text, ha="center", va="center", size="small", color="black")
        key = f"Amounts are {table.statistic}. {key}"
    dress(ax, f"What marks each cluster at k = {k}")
    ax.set_xlabel(key, size="small")
    named = range(k, -1, -(k // NUMBERED + 1))
    ax.set_xticks(named, [heads[at] for at in named], size="small")
    titles = [shortened(line.title, 36) for line in table.lines]
    ax.set_yticks(range(len(titles)), titles, **literal(titles))
    ax.set_ylim(len(titles) - 0.5, -0.5)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)


def _draw_curves(ax: Axes, found: Findings, ordered: Curves) -> None:
    *means, overall = ordered.means
    k, ids = len(means), found.model.ids(len(means))
    colors = cluster_colors(found.model.ordered_centers(k), ids)
    for number, curve, color in zip(ids, means, colors, strict=True):
        ax.plot(curve, color=color, linewidth=2 if k <= WRITTEN else 1)
        if k <= NUMBERED and np.isfinite(curve).all():
            others = np.nan_to_num(np.abs(ordered.means - curve), nan=np.inf)
            clearest = np.sort(others, axis=0)[1].argmax()  # The nearest curve is its own.
            badge(ax, (clearest, curve[clearest]), number, color, 15)
    ax.plot(overall, "--", color=GREY, label="all rows")
    dress(ax, f"Each cluster's average curve at k = {k}", y="average")
    places = range(0, len(overall), -(-len(overall) // TICKS))
    titles = [shortened(ordered.titles[at], 16) for at in places]
    slant, side = (30, "right") if max(map(len, titles)) > 7 else (0, "center")
    ax.set_xticks(places, titles, rotation=slant, ha=side, **literal(titles))
    ax.legend(frameon=False)
    ax.grid(axis="y", alpha=0.25)
