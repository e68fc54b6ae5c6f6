"""The report's plots as PNG, each small enough to be read on a phone."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import BytesIO

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from ..findings import Findings
from ..plots.blades import blades_size, draw_blades
from ..plots.borders import borders_height, draw_borders
from ..plots.clusters import draw_clusters
from ..plots.criteria import draw_curve, draw_support, textbook_curves
from ..plots.plot_sample import plot_sample
from ..plots.tree import draw_tree, grow, tree_size

DPI = 160
WIDTH = 5.2  # inches
PIXELS = 105  # of CSS, to an inch


@dataclass(frozen=True)
class Picture:
    text: str  # for a reader who cannot see it
    png: str  # in base 64
    width: int  # CSS pixels


def of_rows(found: Findings, k: int) -> dict[str, Picture]:
    """The map of the clusters and their closest borders, if the result has rows."""
    if found.preview is None:
        return {}
    shown, width = plot_sample(found, k), WIDTH if k <= 15 else 1.5 * WIDTH
    draw = partial(draw_clusters, found=found, shown=shown)
    pictures = {"map": _picture("The rows, coloured by cluster", draw, width, 0.85 * width)}
    if k > 1:
        text, draw = "The rows across the closest borders", partial(draw_borders, shown=shown)
        pictures["borders"] = _picture(text, draw, WIDTH, 0.85 * borders_height(k))
    return pictures


def of_support(found: Findings) -> Picture | None:
    if "support" not in found.table or len(found.table) == 1:
        return None
    return _picture("The support for each k", partial(draw_support, found=found), WIDTH, 3.2)


def of_criteria(found: Findings) -> list[Picture]:
    """None where a curve would be a single dot."""
    return [
        _picture(f"{curve.title} by k", partial(draw_curve, found=found, curve=curve), 3.3, 2.3)
        for curve in textbook_curves(found)
        if found.table[curve.column].count() > 1
    ]


def of_structure(found: Findings, k: int) -> list[Picture]:
    """The silhouettes at `k`, and how the clusters split as k grows."""
    pictures = []
    if found.preview is not None and k > 1:
        draw = partial(draw_blades, found=found, shown=plot_sample(found, k))
        pictures.append(_picture("Each row's silhouette", draw, WIDTH, 0.85 * blades_size(k)[1]))
    if found.preview is not None and len(found.table) > 1:
        tree = grow(found)
        (width, height), draw = tree_size(tree), partial(draw_tree, found=found, tree=tree)
        pictures.append(_picture("How the clusters split", draw, 0.7 * width, 0.85 * height))
    return pictures


def _picture(text: str, draw: Callable[[Axes], None], width: float, height: float) -> Picture:
    """pyplot never hears of the figure, so it neither stays open nor shows in a notebook."""
    figure, png = Figure((width, height), DPI), BytesIO()
    figure.set_layout_engine("none")
    FigureCanvasAgg(figure)
    draw(figure.add_subplot())
    TightLayoutEngine(pad=0.4).execute(figure)  # once, where a figure's own engine draws it twice
    figure.savefig(png, format="png", dpi=DPI, metadata={"Software": None})
    return Picture(text, b64encode(png.getvalue()).decode(), round(PIXELS * width))
