"""One panel per criterion: its curve over k, its error band, its own pick and the best k."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...criteria.registry import Criterion, criteria_in
from ..findings import Findings
from ..summary import headline
from .canvas import BLUE, GREEN, GREY, RED, dress, new_figure, panel


def plot_criteria(found: Findings, criterion: str | None, ax: Axes | None) -> Figure:
    curves = _curves(found)
    if criterion is not None:
        curves = [c for c in criteria_in(found.table) if criterion in (c.name, c.column)]
        if not curves:
            names = [curve.name for curve in criteria_in(found.table)]
            raise ValueError(
                f"criterion must be one of those computed, {names}, not {criterion!r}."
            )
    if len(curves) == 1:
        figure, ax = panel(ax, (6, 4))
        _draw_curve(ax, found, curves[0])
        ax.legend(fontsize="small", markerscale=0.7, handlelength=1.2)
        return figure
    if ax is not None:
        raise ValueError("ax holds one panel, so name a criterion, as in plot('elbow', ax=ax).")
    figure = new_figure(criteria_size(found))
    draw_criteria(figure, found)
    return figure


def criteria_size(found: Findings) -> tuple[float, float]:
    rows, columns = _grid(len(_curves(found)))
    return max(6, 3.4 * columns), 2.6 * rows + 0.7


def draw_criteria(figure: Figure, found: Findings) -> None:
    curves = _curves(found)
    key = {}
    for at, curve in enumerate(curves, 1):
        ax = figure.add_subplot(*_grid(len(curves)), at)
        _draw_curve(ax, found, curve)
        key.update({text: mark for mark, text in zip(*ax.get_legend_handles_labels(), strict=True)})
    figure.suptitle(headline(found), fontweight="bold")
    figure.legend(key.values(), key, loc="outside lower center", ncols=len(key), frameon=False)


def _curves(found: Findings) -> list[Criterion]:
    """Those defined at some k. The table has distortion even when it was not asked for."""
    curves = [c for c in criteria_in(found.table) if found.table[c.column].notna().any()]
    return [c for c in curves if c.column != "distortion" or "distortion" in found.picks]


def _grid(panels: int) -> tuple[int, int]:
    rows = 1 if panels <= 3 else 2
    return rows, -(-panels // rows)


def _draw_curve(ax: Axes, found: Findings, curve: Criterion) -> None:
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
    ax.xaxis.set_major_locator(
        MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
    )
    margin = max(0.5, 0.03 * np.ptp(ks))
    ax.set_xlim(ks[0] - margin, ks[-1] + margin)
    ax.margins(y=0.1)
    ax.grid(axis="y", alpha=0.25)
    if curve.column == "inertia" and scores.min() > 0 and scores.max() > 200 * scores.min():
        ax.set_yscale("log")  # Otherwise an elbow at a large k lies flat along the axis.
