"""What the report shows at one k: a card for each cluster, and the clusters side by side."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from ...data.block import Array
from ..column_runs import column_runs
from ..comparison import of_fit
from ..description import describe
from ..findings import Findings
from ..members import row_counts
from ..overview import Curves, Grid, Line, curves, grid
from ..plots.canvas import cluster_colors
from ..wording import amounts
from .pictures import Picture, of_rows

BARS = 6
CARDS = 100
SIDE_BY_SIDE = 48  # the most clusters
STEADY, DISSOLVED = 0.75, 0.5  # Hennig's marks for the Jaccard index


@dataclass(frozen=True)
class Card:
    number: int
    color: str
    name: str
    share: float
    size: str
    traits: str
    stability: str
    bars: list[Line]


@dataclass(frozen=True)
class Sketch:
    """Curves as SVG points, in a box of 100 by 100."""

    points: list[str]  # (k + 1,): each cluster's, which may be empty; then that of all rows
    across: list[str]  # labels at even steps from the left to the right
    low: str
    high: str


@dataclass(frozen=True)
class View:
    k: int
    cards: list[Card]
    grid: Grid | None
    sketch: Sketch | None
    pictures: dict[str, Picture]

    @property
    def panels(self) -> list[Array]:
        """The clusters side by side, in tables that each fit across a printed page."""
        if self.grid is None or self.k > SIDE_BY_SIDE:
            return []
        return np.array_split(np.arange(self.k), -(-self.k // 8))

    @property
    def nameless(self) -> bool:
        return self.k > 1 and all(card.name == f"Cluster {card.number}" for card in self.cards)


def view(found: Findings, k: int, names: Mapping[int, str], by: Any) -> View:
    described, ordered = describe(found, k, by), curves(found, k)
    telling = k > 1 and (of_fit(found, k).others or not column_runs(found).nameless)
    table = grid(found, k) if telling and ordered is None else None
    colors = cluster_colors(found.model.ordered_centers(k), described.index.to_numpy())
    weighted, rows = found.sizes_for(k).dtype.kind != "i", row_counts(found, k)
    cards = [
        Card(
            number,
            to_hex(colors[at]),
            names.get(number, name),
            share,
            "of the weight" if weighted else f"{rows[at]:,} row{'s' * int(rows[at] != 1)}",
            traits,
            _stability(stability) if k > 1 else "",
            _bars(table, at) if table else [],
        )
        for at, (number, share, name, traits, stability) in enumerate(described.itertuples())
        if at < CARDS
    ]
    return View(k, cards, table, _sketch(ordered) if ordered else None, of_rows(found, k))


def _stability(jaccard: float) -> str:
    if np.isnan(jaccard):
        return ""
    word = (
        "Stable" if jaccard >= STEADY else "Somewhat stable" if jaccard > DISSOLVED else "Unstable"
    )
    return f"{word} ({jaccard:.2f})"


def _bars(table: Grid, cluster: int) -> list[Line]:
    """The lines in which a cluster differs most, from the highest to the lowest."""
    known = [line for line in table.lines if line.texts[cluster] not in ("-", line.texts[-1])]
    strongest = sorted(known, key=lambda line: -abs(line.strengths[cluster]))[:BARS]
    return sorted(strongest, key=lambda line: -line.strengths[cluster])


def _sketch(ordered: Curves) -> Sketch | None:
    if not (known := ordered.means[np.isfinite(ordered.means)]).size:
        return None
    low, high, titles = known.min(), known.max(), ordered.titles

    def points(curve: Array) -> str:
        xs, ys = np.linspace(0, 100, len(curve)), 100 * (high - curve) / (high - low or 1)
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True) if np.isfinite(y))

    across = [titles[0], titles[len(titles) // 2], titles[-1]]
    return Sketch(list(map(points, ordered.means)), across, *amounts([low, high]))
