"""Figures, colours and text that every plot shares. None of it touches Matplotlib's settings."""

from collections.abc import Iterable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from ...data.block import Array

SIZE = (7.5, 5.0)  # inches, for one panel
# From the palettes that Okabe and Ito, and Paul Tol, made for colour-blind readers.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PALETTE = to_rgba_array(
    [BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", RED, "#332288", "#999933", "#882255", "#333333"]
)
GREY = "#8A8F98"
# Matplotlib's own font has no Chinese, Japanese or Korean.
WIDE_FONTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")


class ShownOnce(Figure):
    """A notebook shows a cell's value and then every open figure, which would be this one twice."""

    def _repr_html_(self) -> Any:
        from matplotlib import pyplot

        if "inline" in matplotlib.get_backend():
            pyplot.close(self)
        return super()._repr_html_()


def new_figure(size: tuple[float, float]) -> Figure:
    """A figure that `pyplot.show` knows about."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained", FigureClass=ShownOnce)


def panel(ax: Axes | None, size: tuple[float, float] = SIZE) -> tuple[Figure, Axes]:
    """The caller's axes, or new ones, with their figure."""
    if ax is None:
        ax = new_figure(size).add_subplot()
    elif not isinstance(ax, Axes):
        raise TypeError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}.")
    return ax.figure.figure, ax


def dress(ax: Axes, title: str, x: str = "", y: str = "") -> None:
    """Title and label the axes. The labels may hold column names."""
    ax.set_title(title, loc="left", fontsize="medium", fontweight="bold")
    ax.set_xlabel(x, **literal([x]))
    ax.set_ylabel(y, **literal([y]))
    ax.spines[["top", "right"]].set_visible(False)


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """The properties with which the user's own words are drawn as they are."""
    families = list(matplotlib.rcParams["font.family"])
    if not "".join(texts).isascii():
        families += sorted({font.name for font in fontManager.ttflist}.intersection(WIDE_FONTS))
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def remark(ax: Axes, text: str) -> None:
    """Words in place of a picture."""
    ax.text(0.5, 0.5, text, ha="center", transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])


def badge(
    ax: Axes, place: Iterable[float], cluster: int, color: Array, size: float, shape: str = "o"
) -> None:
    """A cluster's number in a ring `size` points wide. Larger clusters' badges lie on top."""
    x, y = place
    layer = 3 + 1 / (1 + cluster)
    ax.plot(x, y, shape, ms=size, mfc="white", mec=color, mew=1.8, zorder=layer)
    text: dict[str, Any] = {"ha": "center", "va": "center_baseline", "size": 0.58 * size}
    ax.text(x, y, str(cluster), color="black", zorder=layer + 1e-6, **text)


def cluster_colors(centers: Array, ids: Array) -> Array:
    """(clusters, 4). Once the palette runs out, each takes the colour in use farthest from it."""
    choices = np.array(ids)
    for at in np.flatnonzero(choices >= len(PALETTE)):
        nearest = np.full(len(PALETTE), np.inf)
        np.minimum.at(nearest, choices[:at], np.linalg.norm(centers[:at] - centers[at], axis=1))
        choices[at] = nearest.argmax()
    return PALETTE[choices]
