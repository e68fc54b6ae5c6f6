"""The support for each k, then each criterion's curve with its error band and its own pick."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, MaxNLocator

from ...criteria.registry import SUPPORT, Criterion, criteria_in
from ...data.block import Array
from ..findings import Findings
from ..summary import headline
from .canvas import BLUE, GREEN, GREY, RED, dress, new_figure, panel


def plot_criteria(found: Findings, criterion: str | None, ax: Axes | None) -> Figure:
    curves = [SUPPORT] * ("support" in found.table) + textbook_curves(found)
    if criterion is not None:
        curves = [c for c in criteria_in(found.table) if criterion in (c.name, c.column)]
        if not curves:
            names = [curve.name for curve in criteria_in(found.table)]
            raise ValueError(
                f"criterion must be one of those computed, {names}, not {criterion!r}."
            )
    if len(curves) == 1:
        figure, ax = panel(ax, (6, 4))
        if curves[0] == SUPPORT:
            draw_support(ax, found)
        else:
            draw_curve(ax, found, curves[0])
            ax.legend(fontsize="small", markerscale=0.7, handlelength=1.2)
        return figure
    if ax is not None:
        raise ValueError("ax holds one panel, so name a criterion, as in plot('elbow', ax=ax).")
    return _plot_all(found)


def textbook_curves(found: Findings) -> list[Criterion]:
    """Those defined at some k. The table has distortion even when it was not asked for."""
    curves = [c for c in criteria_in(found.table) if found.table[c.column].notna().any()]
    unasked = [] if "distortion" in found.picks else ["distortion"]
    return [c for c in curves if c.column not in ("support", *unasked)]


def _plot_all(found: Findings) -> Figure:
    curves, leads = textbook_curves(found), int("support" in found.table)
    rows = 1 if len(curves) <= 3 else 2
    columns = -(-len(curves) // rows)
    figure = new_figure((max(6, 3.4 * columns), 2.3 * rows + 3 * leads + 0.7))
    grid = figure.add_gridspec(leads + rows, columns, height_ratios=[1.35] * leads + [1] * rows)
    if leads:
        draw_support(figure.add_subplot(grid[0, :]), found)
    key = {}
    for at, curve in enumerate(curves, leads * columns):
        ax = figure.add_subplot(grid[at])
        draw_curve(ax, found, curve)
        key.update({text: mark for mark, text in zip(*ax.get_legend_handles_labels(), strict=True)})
    figure.suptitle(headline(found), fontweight="bold")
    title = "The small panels are textbook criteria, for comparison" if leads else None
    place: dict[str, Any] = {"loc": "outside lower center", "ncols": len(key), "frameon": False}
    figure.legend(key.values(), key, title=title, **place)
    return figure


def draw_support(ax: Axes, found: Findings) -> None:
    support = found.table["support"]
    ks, others = support.index.to_numpy(), found.alternatives
    colors = [GREEN if k == found.best_k else BLUE if k in others else GREY for k in ks]
    ax.bar(ks, support, 0.8 * np.diff(ks).min() if len(ks) > 1 else 0.4, color=colors)
    # Where the bars are thin, the figures of neighbours would overlap.
    for k in (found.best_k, *others * int(np.ptp(ks) < 12)):
        text: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "size": "small"}
        ax.annotate(f"{support[k]:.2f}", (k, support[k]), (0, 3), **text)
    dress(ax, f"Support, which decides: k = {found.best_k}", "k, the number of clusters", "support")
    _count_along(ax, ks)
    ax.set(ylim=(0, 1.1), axisbelow=True)


def _count_along(ax: Axes, ks: Array) -> None:
    ticks = MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
    ax.xaxis.set_major_locator(
        FixedLocator(ks.tolist()) if len(ks) <= 12 and ks[-1] < 100 else ticks
    )
    margin = max(0.6, 0.03 * np.ptp(ks), 0.6 * np.diff(ks).min() if len(ks) > 1 else 0)
    ax.set_xlim(ks[0] - margin, ks[-1] + margin)
    ax.grid(axis="y", alpha=0.25)


def draw_curve(ax: Axes, found: Findings, curve: Criterion) -> None:
    table, pick = found.table, found.picks.get(curve.name)
    ks, scores = table.index.to_numpy(), table[curve.column].to_numpy(float)
    finite = np.where(np.isfinite(scores), scores, np.nan)
    ax.axvline(found.best_k, color=GREEN, linewidth=6, alpha=0.25, label="best k")
    ax.plot(ks, finite, "o-", color=BLUE, markersize=4 if np.ptp(ks) < 30 else 2, linewidth=1.4)
    if (errors := table.get(f"{curve.column}_se")) is not None and (errors > 0).any():
        reach = 2 * errors.where(np.isfinite(errors)).to_numpy(float)
        band = ks, finite - reach, finite + reach
        ax.fill_between(*band, color=BLUE, alpha=0.2, linewidth=0, label="± 2 standard errors")

    # An infinite score sits on the edge of the panel, where heights run from 0 to 1.
    edge: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
    for height, marker, value in (1, "^", np.inf), (0, "v", -np.inf):
        if len(beyond := ks[scores == value]):
            ax.plot(beyond, [height] * len(beyond), marker, color=BLUE, label="infinite", **edge)
    if pick is not None and not np.isnan(score := table[curve.column].get(pick, np.nan)):
        height, place = (score, {}) if np.isfinite(score) else (int(score > 0), edge)
        ring: dict[str, Any] = {
            "markersize": 11,
            "markerfacecolor": "none",
            "markeredgewidth": 2,
            "color": RED,
        }
        ax.plot(pick, height, "o", label="the criterion's own pick", **ring, **place)

    dress(ax, curve.title if pick is None else f"{curve.title}: k = {pick}", "k", curve.hint)
    ax.yaxis.label.set_color(GREY)
    _count_along(ax, ks)
    ax.margins(y=0.1)
    if curve.column == "inertia" and scores.min() > 0 and scores.max() > 200 * scores.min():
        ax.set_yscale("log")  # Otherwise an elbow at a large k lies flat along the axis.
