"""How clusters split as k grows: a level for each k, joined by the rows that clusters share."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from ...data.block import Array
from ..findings import Findings
from ..members import nearest
from .canvas import GREEN, GREY, badge, dress, panel
from .plot_sample import PlotSample, plot_sample

LEVELS = 20
FAINTEST = 0.1  # the least part of a cluster, drawn from one above, that gets a line
NUMBERED = 40


@dataclass(frozen=True)
class Tree:
    levels: dict[int, PlotSample]
    sources: list[Array]  # for each level but the first; see `_sources`
    colors: list[Array]


def plot_tree(found: Findings, ks: list[int] | None, ax: Axes | None) -> Figure:
    tree = grow(found, ks)
    figure, ax = panel(ax, tree_size(tree))
    draw_tree(ax, found, tree)
    return figure


def grow(found: Findings, ks: list[int] | None = None) -> Tree:
    if ks == []:
        raise ValueError("k is empty. Give at least one level of the tree.")
    levels = {k: plot_sample(found, k) for k in ks or _default_levels(found)}
    best = plot_sample(found, found.best_k)
    palette = best.colors
    colors = []
    for shown in levels.values():
        parts = _sources(found, shown, found.best_k)
        pure = parts.max(axis=1, keepdims=True) > 0.75
        colors.append(np.where(pure, palette[parts.argmax(axis=1)], to_rgba(GREY)))
    return Tree(
        levels, [_sources(found, levels[k], above) for above, k in pairwise(levels)], colors
    )


def tree_size(tree: Tree) -> tuple[float, float]:
    return float(np.clip(0.27 * max(tree.levels), 7.5, 12)), max(3.5, 1 + 0.36 * len(tree.levels))


def draw_tree(ax: Axes, found: Findings, tree: Tree) -> None:
    shares = [shown.sizes / shown.sizes.sum() for shown in tree.levels.values()]
    places = _places(shares, tree.sources)
    for level, parts in enumerate(tree.sources, 1):
        below, above = np.nonzero(parts >= np.minimum(FAINTEST, parts.max(axis=1, keepdims=True)))
        xs = np.column_stack([places[level - 1][above], places[level][below]])
        lines = np.stack(np.broadcast_arrays(xs, [level - 1, level]), axis=-1)
        colors = tree.colors[level][below]
        colors[:, 3] = 0.1 + 0.6 * parts[below, above]
        widths = 0.4 + 8 * np.sqrt(parts[below, above] * shares[level][below])
        ax.add_collection(LineCollection(list(lines), colors=colors, linewidths=widths, zorder=1))

    for level, k in enumerate(tree.levels):
        areas, colors = 10 + 420 * shares[level] ** 0.7, tree.colors[level]
        if k == found.best_k and k <= NUMBERED:
            for cluster, x in enumerate(places[level]):
                number, size = tree.levels[k].ids[cluster], max(12.5, areas[cluster] ** 0.5)
                badge(ax, (x, level), number, colors[cluster], size)
        else:
            ax.scatter(places[level], [level] * k, s=areas, c=colors, edgecolors="white", lw=0.5)
        if k == found.best_k:
            ax.axhspan(level - 0.45, level + 0.45, color=GREEN, alpha=0.12, linewidth=0, zorder=0)

    key = f"Area follows size. Colour is the cluster at k = {found.best_k}; grey is a mix."
    dress(ax, "How the clusters split as k grows", key, "k")
    ax.set_yticks(range(len(tree.levels)), list(map(str, tree.levels)))
    ax.set(xticks=[], xlim=(-0.02, 1.02), ylim=(len(tree.levels) - 0.4, -0.6))
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.tick_params(axis="y", length=0)


def _default_levels(found: Findings) -> list[int]:
    """Every k to well past the answers or, where those are many, some at even steps."""
    answers = [found.best_k, *found.alternatives[:3]]
    ks = [k for k in found.table.index.tolist() if k <= max(10, 1.25 * max(answers) + 2)]
    if len(ks) > LEVELS:
        steps = np.linspace(0, len(ks) - 1, LEVELS - len(answers)).round().astype(int)
        ks = sorted({*(ks[at] for at in steps), *answers}.intersection(ks))
    return ks


def _sources(found: Findings, shown: PlotSample, k: int) -> Array:
    """[i, j]: the part of shown cluster i that lies in cluster j at `k`."""
    flows = np.zeros((len(shown.sizes), k))
    np.add.at(flows, (shown.labels, nearest(found, shown.rows, k)), shown.weights)
    totals = flows.sum(axis=1, keepdims=True)
    return np.divide(flows, totals, out=np.full_like(flows, 1 / k), where=totals > 0)


def _places(shares: list[Array], sources: list[Array]) -> list[Array]:
    """Order each level by where its rows lie in the next, sweeping down and up to uncross lines."""

    def spread(level: int, keys: Array) -> Array:
        order = np.argsort(keys, kind="stable")
        equal = min(0.9, 0.3 + 0.02 * len(keys))
        room = (equal / len(keys) + (1 - equal) * shares[level])[order]
        return (np.cumsum(room) - room / 2)[np.argsort(order)]

    places = [spread(level, np.arange(len(share))) for level, share in enumerate(shares)]
    for _ in range(3):
        for level, parts in enumerate(sources):
            places[level + 1] = spread(level + 1, parts @ places[level] + 1e-3 * places[level + 1])
        for level, parts in reversed(list(enumerate(sources))):
            flows = parts.T * shares[level + 1] + 1e-12
            places[level] = spread(level, flows @ places[level + 1] / flows.sum(axis=1))
    return places
