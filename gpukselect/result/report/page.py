"""The report: one HTML page that needs no other file, no network and no script."""

import os
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from ...io.atomic import atomic_path
from ..findings import Findings
from ..plots.blades import blades_size, draw_blades
from ..plots.canvas import SIZE, cluster_colors
from ..plots.clusters import draw_clusters
from ..plots.criteria import criteria_size, draw_criteria
from ..plots.plot_sample import plot_sample
from ..plots.tree import draw_tree, grow, tree_size
from ..summary import numerals
from .markup import render

DPI = 140
PROFILE_COLUMNS = 30


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    png: str  # in base 64
    width: int  # CSS pixels


@dataclass(frozen=True)
class Profile:
    hidden: int  # columns left out
    colors: list[str]
    sizes: list[str]
    shares: list[float]
    # By column name: each cluster's mean, and its standard deviations from the overall mean.
    means: list[tuple[str, list[tuple[str, float]]]]


def write_page(found: Findings, path: str | os.PathLike[str]) -> None:
    with atomic_path(path) as temporary:
        parts = {"pictures": list(_pictures(found)), "profile": _profile(found)}
        page = render("page.html", found, len(found.table), **parts)
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _pictures(found: Findings) -> Iterator[Picture]:
    """pyplot never hears of these figures, so none stays open or shows in a notebook."""
    figure = _figure(criteria_size(found))
    draw_criteria(figure, found)
    yield _picture(figure, "Criteria", "Each criterion's score at every k, and its own pick.")
    if found.preview is None:
        return
    shown = plot_sample(found, found.best_k)
    figure = _figure(SIZE)
    draw_clusters(figure.add_subplot(), found, shown)
    yield _picture(figure, "Clusters", "The rows by cluster. The numbered marks are the centres.")
    if found.best_k > 1:
        figure = _figure(blades_size(found.best_k))
        draw_blades(figure.add_subplot(), found, shown)
        caption = "A row near 1 sits well inside its cluster; one near 0 lies between two."
        yield _picture(figure, "Silhouettes", caption)
    if len(found.table) > 1:
        tree = grow(found)
        figure = _figure(tree_size(tree))
        draw_tree(figure.add_subplot(), found, tree)
        yield _picture(
            figure, "Splits", "Lines join clusters that share rows from one k to the next."
        )


def _figure(size: tuple[float, float]) -> Figure:
    return Figure(size, layout="constrained")


def _picture(figure: Figure, title: str, caption: str) -> Picture:
    png = BytesIO()
    figure.savefig(png, format="png", dpi=DPI, metadata={"Software": None})
    width = round(100 * figure.get_figwidth())
    return Picture(title, caption, b64encode(png.getvalue()).decode(), width)


def _profile(found: Findings) -> Profile:
    k, model = found.best_k, found.model
    frame, sizes = found.profile().iloc[:, 1:], found.sizes_for(k)
    means, shares = frame.to_numpy(), sizes / sizes.sum()
    steps = np.nan_to_num(means - shares @ np.nan_to_num(means))
    steps = np.divide(steps, model.spreads, out=np.zeros_like(steps), where=model.spreads > 0)
    kept = np.sort(np.argsort(-(shares @ steps**2), kind="stable")[:PROFILE_COLUMNS])
    columns = [zip(numerals(means[:, at]), steps[:, at].tolist(), strict=True) for at in kept]
    return Profile(
        means.shape[1] - len(kept),
        [to_hex(color) for color in cluster_colors(model.ordered_centers(k))],
        numerals(sizes),
        shares.tolist(),
        list(zip(frame.columns[kept], map(list, columns), strict=True)),
    )
