"""Compare the clusters in the columns that were fitted, or in those of another table."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..data.block import Array
from ..data.identifiers import reason_to_ignore
from .column_runs import column_runs
from .contrasts import Contrast, of_column, of_means
from .findings import Findings
from .members import Members, members_of, remembered, sample_of

COLUMNS = 24  # of many, those that differ most over all clusters; each adds its own few
OWN_COLUMNS = 3
ECHO = 0.9  # the likeness from which a column only repeats a clustered one, as its log does
PROSE_WORDS = 4  # in a cell, on average: shorter text may be a name, which is never cut into words
CATEGORIES = 50  # a column with more values than this is varied


@dataclass(frozen=True)
class Comparison:
    leading: list[Contrast] = field(default_factory=list)
    others: list[Contrast] = field(default_factory=list)  # of columns that were not clustered
    texts: list[pd.Series] = field(default_factory=list)  # columns of prose


@remembered
def of_fit(found: Findings, k: int, by_means: bool = False) -> Comparison:
    """From the sampled rows or, if there are none or `by_means`, from the model's means."""
    members = None if by_means or found.sample is None else members_of(found, k)
    model, runs = found.model, column_runs(found)
    titles, steps = model.titles, standings(found, k)
    # By span of columns, the clusters that it may describe.
    spans = {range(at, at + 1): np.ones(k) for at in most_different(steps, runs.single)}
    for cluster, span in (pair for run in runs.curves for pair in _stretches(steps, run)):
        spans.setdefault(span, np.zeros(k))[cluster] = 1
    cells = sample_of(found).cells if members else None
    table = _clustered_cells(found, sorted(set().union(*spans))) if members else {}
    leading: list[Contrast] = []
    for span, allowed in spans.items():
        name, own = titles[span[0]] + (f" to {titles[span[-1]]}" if len(span) > 1 else ""), []
        if members and (parts := [table[at] for at in span if at in table]):
            values = parts[0] if len(parts) == 1 else pd.concat(parts, axis=1).mean(axis=1)
            own = of_column(name, values, members, tested=False)
        elif cells is None:  # Otherwise it stands for a category, which is among the cells.
            own = [of_model(found, k, name, span)]
        leading += [replace(one, strengths=one.strengths * allowed) for one in own]
    if cells is None or members is None:
        return Comparison(leading)
    for name in model.preparation.categories:
        leading += of_column(name, cells[name], members, tested=False)
    rest = of_table(cells.loc[:, ~cells.columns.isin([*titles, *model.fields])], members)
    others = [
        own
        for own in rest.leading
        if max(map(own.likeness, leading), default=0) < ECHO or own.kind != "amount"
    ]
    return Comparison(leading, others, rest.texts)


def of_model(found: Findings, k: int, name: str, span: range) -> Contrast:
    """From the clusters' means over a span of columns."""
    model, sizes = found.model, found.model.weights_for(k)
    means = model.means[k][:, span].mean(axis=1)[model.order(k)]
    return of_means(name, means, sizes / sizes.sum(), model.spreads[span].mean())


def of_table(cells: pd.DataFrame, members: Members, alone: bool = False) -> Comparison:
    """`cells` has the members' rows. A column that is given `alone` is likelier to be prose."""
    compared = Comparison()
    for name, column in cells.infer_objects().items():
        if column.dtype.kind not in "biufM" and _is_prose(column, alone):
            compared.texts.append(column)
        elif not _is_identifier(str(name), column):
            compared.leading.extend(of_column(str(name), column, members, tested=True))
    return compared


def standings(found: Findings, k: int) -> Array:
    """(k, columns): each cluster's mean, in standard deviations from that of all rows."""
    model = found.model
    # Working coordinates have had their long tails drawn in, but under cosine they are directions.
    if found.preview is not None and not (model.space.spherical or model.of_terms):
        means = model.ordered_centers(k)
        rows, weights = found.preview.rows, found.preview.weights / found.preview.weights.sum()
        deviations = np.sqrt(weights @ (rows - weights @ rows) ** 2)
    else:
        means, deviations = model.means[k][model.order(k)], model.spreads
    sizes = model.weights_for(k)
    steps = np.nan_to_num(means - sizes @ np.nan_to_num(means) / sizes.sum()) * (sizes > 0)[:, None]
    return np.divide(steps, deviations, out=np.zeros_like(steps), where=deviations > 0)


def most_different(steps: Array, columns: list[int]) -> list[int]:
    """Those of the columns that are worth a closer look, in their order."""
    sizes = np.abs(steps[:, columns])
    overall = np.argsort(-np.minimum(sizes, 2).sum(axis=0), kind="stable")[:COLUMNS]
    own = np.argsort(-sizes, axis=1, kind="stable")[:, :OWN_COLUMNS]
    return [columns[at] for at in np.union1d(overall, own)]


def _stretches(steps: Array, run: range) -> Iterator[tuple[int, range]]:
    """For each cluster, where its curve lies furthest above that of all rows, and below."""
    for cluster, own in enumerate(steps[:, run]):
        for curve in own, -own:
            if curve[top := curve.argmax()] > np.abs(own).max() / 3:
                breaks = np.array([-1, *np.flatnonzero(curve < curve[top] / 2), len(run)])
                after = breaks.searchsorted(top)
                yield cluster, run[breaks[after - 1] + 1 : breaks[after]]


def _clustered_cells(found: Findings, columns: list[int]) -> dict[int, pd.Series]:
    """The sampled rows' values in the input's units, in those columns where they are known."""
    sample, space, titles = sample_of(found), found.model.space, found.model.titles
    if sample.cells is not None:
        cells = {str(name): column for name, column in sample.cells.items()}
        return {at: cells[titles[at]] for at in columns if titles[at] in cells}
    if space.spherical or not columns:
        return {}
    values = space.to_input(sample.rows)[:, columns]
    # The way to working coordinates and back leaves 0, 1 and other whole numbers a little off.
    reach = 4 * np.finfo(space.dtype).eps * (np.abs(values) + np.abs(space.shift[columns]))
    whole = np.rint(values)
    values = np.where(np.abs(values - whole) <= reach, whole, values)
    return {at: pd.Series(own) for at, own in zip(columns, values.T, strict=True)}


def _is_identifier(name: str, column: pd.Series) -> bool:
    if column.dtype.kind not in "iu" or not len(values := column.dropna().to_numpy(float)):
        return False
    return bool(reason_to_ignore(name, values, values.min(), values.max(), len(values)))


def _is_prose(column: pd.Series, alone: bool) -> bool:
    """Its cells are long and varied. One that is given alone need only be either."""
    some = column.dropna()[:1000].astype(str)
    varied = some.nunique() > min(CATEGORIES, len(some) / 2)
    long = bool(some.str.count(r"\s+").sum() >= (PROSE_WORDS - 1) * len(some) > 0)
    return (varied or long) if alone else (varied and long)
