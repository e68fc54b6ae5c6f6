"""The clusters side by side, for a picture: typical values by column, or curves."""

from dataclasses import dataclass

import numpy as np

from ..data.block import Array
from .column_runs import column_runs
from .comparison import most_different, of_fit, of_model, standings
from .contrasts import Contrast
from .findings import Findings
from .members import FEW, row_counts
from .traits import NOTICEABLE
from .wording import amounts, dates, percent

LINES = 20


@dataclass(frozen=True)
class Line:
    """One column or category. A cluster of only a few rows has no figure."""

    title: str
    texts: list[str]  # (k + 1,): each cluster's, then that of all rows
    strengths: Array  # (k,), from −1 to 1


@dataclass(frozen=True)
class Grid:
    lines: list[Line]
    statistic: str  # what the amounts are: "medians" or "averages"
    complete: bool  # whether every clustered column is here


@dataclass(frozen=True)
class Curves:
    titles: list[str]
    means: Array  # (k + 1, columns): each cluster's, or NaN if it has few rows; then all rows'


def grid(found: Findings, k: int) -> Grid:
    """The columns that differ most between the clusters, in their order."""
    compared, titles = of_fit(found, k), found.model.titles
    fields = set(found.model.fields or titles)
    contrasts = [own for own in compared.leading if own.column in fields]
    contrasts = [own for own in contrasts if own.kind != "blank" or _noticeable(own)]
    contrasts += filter(_noticeable, compared.others)
    if not contrasts:
        columns = most_different(standings(found, k), list(range(len(titles))))
        contrasts = [of_model(found, k, titles[at], range(at, at + 1)) for at in columns]
    interest = [-np.sum(own.strengths**2) for own in contrasts]
    contrasts = [contrasts[at] for at in np.sort(np.argsort(interest, kind="stable")[:LINES])]
    hidden = np.append(row_counts(found, k), found.rows) < FEW
    by_means = any(own.kind == "amount" and own.medians is None for own in contrasts)
    return Grid(
        [_line(own, hidden) for own in contrasts],
        "averages" if by_means else "medians",
        fields <= {own.column for own in contrasts},
    )


def curves(found: Findings, k: int) -> Curves | None:
    """The longest run of ordered columns, if it is most of them."""
    model, runs = found.model, column_runs(found)
    run = max(runs.curves, key=len, default=range(0))
    if len(run) <= len(runs.single):
        return None
    means, sizes = model.means[k][model.order(k)][:, run], model.weights_for(k)
    means = np.vstack([means, sizes @ np.nan_to_num(means) / sizes.sum()])
    means[np.append(row_counts(found, k), found.rows) < FEW] = np.nan
    return Curves([model.titles[at] for at in run], means)


def _noticeable(contrast: Contrast) -> bool:
    return bool(np.abs(contrast.strengths).max() >= NOTICEABLE)


def _line(contrast: Contrast, hidden: Array) -> Line:
    figures = contrast.means if contrast.medians is None else contrast.medians
    figures, title = np.where(hidden, np.nan, figures), contrast.column
    if contrast.kind == "amount":
        texts = amounts(figures)
    elif contrast.kind == "date":
        texts = dates(figures)
    else:
        texts = ["-" if np.isnan(share) else percent(share) for share in figures]
        title += f" is {contrast.level or 'blank'}"
    return Line(title, texts, contrast.strengths)
