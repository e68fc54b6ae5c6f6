"""The answer in sentences and the scores as cells, for the terminal and for HTML alike."""

from dataclasses import dataclass
from itertools import pairwise
from textwrap import fill

import numpy as np
import pandas as pd

from ..criteria.registry import Criterion, criteria_in
from ..data.block import Array
from ..messages.words import counted
from .description import describe
from .findings import Findings
from .movement import Movement
from .wording import percent

SHOWN_ROWS = 24
SHOWN_CLUSTERS = 12
WIDTH = 88


@dataclass(frozen=True)
class Cell:
    text: str
    picked: bool  # whether the column's criterion picks this row's k


def headline(found: Findings) -> str:
    return f"Best k: {found.best_k} ({found.confidence} confidence)"


def reasons(found: Findings) -> list[str]:
    structure = f"Structure: {found.structure}. " if found.structure else ""
    lines = [makeup(found), structure + found.reason]
    if found.alternatives:
        lines.append(f"Also worth a look: k = {', '.join(map(str, found.alternatives))}.")
    return [line for line in lines if line]


def setting(found: Findings) -> str:
    """What was clustered, and what ran."""
    shape = f"{counted(found.rows, 'row')}, {counted(found.model.input_width, 'column')}"
    scaling = "standardised" if found.scaled else "unscaled"
    metric = ", cosine distance" if found.metric == "cosine" else ""
    device = "CPU" if found.backend == "numpy" else "GPU"
    return f"Data: {shape}, {scaling}{metric}. Ran on the {device}. {found.fallback}".rstrip()


def changes(found: Findings) -> list[str]:
    return movement.sentences() if (movement := Movement.of(found)) else []


def shown_clusters(found: Findings) -> tuple[pd.DataFrame, str]:
    """The descriptions that a summary has room for, and a line on what it leaves out."""
    k = int(found.best_k)
    described = describe(found, k)[: SHOWN_CLUSTERS * (k > 1)]
    lines = [f"describe() has the other {k - SHOWN_CLUSTERS:,}."] * (k > SHOWN_CLUSTERS)
    if k > 1 and described["name"].str.fullmatch(r"Cluster \d+").all():
        lines.append(
            "No one column marks a cluster. describe(by=...) names each by its texts or other data."
        )
    return described, " ".join(lines)


def summary_text(found: Findings) -> str:
    notes = [f"Note: {note}" for note in found.notes]
    lines = [headline(found), *reasons(found), " ".join(changes(found)), *notes, setting(found)]
    answer = "\n".join(filter(None, [*lines, found.preparation_summary]))
    return "\n\n".join(filter(None, [answer, "\n".join(_cluster_lines(found))]))


def full_text(found: Findings) -> str:
    lines = summary_text(found).splitlines()
    return "\n".join([*map(_wrapped, lines), "", *_table_lines(found)])


def score_rows(found: Findings, most: int = SHOWN_ROWS) -> dict[int, list[Cell]]:
    """A row of cells for each k. A long table keeps the k nearest to those that matter."""
    ks = found.table.index.to_numpy()
    marked = [ks[0], ks[-1], found.best_k, *found.alternatives, *found.picks.values()]
    distances = np.abs(ks[:, None] - marked).min(axis=1)
    table = found.table.iloc[np.sort(np.lexsort([abs(ks - found.best_k), distances])[:most])]
    picks = found.picks if len(ks) > 1 else {}
    columns = [_cells(table, c, picks.get(c.name)) for c in criteria_in(table)]
    return {int(k): cells for k, *cells in zip(table.index, *columns, strict=True)}


def numerals(values: Array, errors: Array | None = None) -> list[str]:
    """A column of numbers, to the decimals that give a typical one three digits."""
    if values.dtype.kind == "i":
        return [f"{value:,}" for value in values]
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    decimals = max(0, 2 - int(np.floor(np.log10(np.median(sizes))))) if len(sizes) else 0
    if len(sizes) > 1 and np.ptp(sizes) > 0:  # Close values need more digits to differ.
        decimals = max(decimals, min(decimals + 2, 1 - int(np.floor(np.log10(np.ptp(sizes))))))

    def numeral(value: float) -> str:
        if np.isnan(value):
            return "-"
        fixed = abs(value) < 1e9 and decimals <= 6
        return f"{value:z,.{decimals}f}" if fixed else f"{value:.3e}"

    if errors is None or not (errors > 0).any():
        return [numeral(value) for value in values]
    return [
        numeral(value) + (f" ±{numeral(error)}" if np.isfinite(value + error) else "")
        for value, error in zip(values.tolist(), errors.tolist(), strict=True)
    ]


def _wrapped(line: str) -> str:
    indent = "  " * line.startswith(" ")
    return fill(
        line, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _cluster_lines(found: Findings) -> list[str]:
    (described, rest), lines = shown_clusters(found), []
    for number, share, name, traits, stability in described.itertuples():
        facts = percent(share) + f", stability {stability:.2f}" * bool(np.isfinite(stability))
        if name == f"Cluster {number}":
            lines.append(f"{name} ({facts})")
        else:
            lines += [f"Cluster {number} ({facts}): {name}", f"  {traits}"]
    return lines + [rest] * bool(rest)


def makeup(found: Findings) -> str:
    if not found.outlier_clusters:
        return ""
    noun = "segment" if found.structure == "segments" else "group"
    groups = counted(found.best_k - len(found.outlier_clusters), noun)
    sizes = found.sizes_for(found.best_k)[found.outlier_clusters]
    if sizes.dtype.kind == "i":
        return f"That is {groups} and {counted(int(sizes.sum()), 'outlying row')}."
    return f"That is {groups} and {counted(len(sizes), 'cluster')} of outlying rows."


def _cells(table: pd.DataFrame, curve: Criterion, pick: int | None) -> list[Cell]:
    if curve.column == "support":  # A chance, for which two decimals are enough.
        return [Cell(f"{value:.2f}", False) for value in table["support"]]
    errors = table.get(f"{curve.column}_se")
    texts = numerals(
        table[curve.column].to_numpy(float), None if errors is None else errors.to_numpy(float)
    )
    return [Cell(text, k == pick) for k, text in zip(table.index, texts, strict=True)]


def _table_lines(found: Findings) -> list[str]:
    rows = score_rows(found)
    titles = ["k", *(curve.title for curve in criteria_in(found.table))]
    parts = [title.rpartition("-") for title in titles]  # A double name takes two lines.
    grid = [[f"{a}{dash} " for a, dash, _ in parts], [f"{b} " for _, _, b in parts]]
    follows_gap = {k for before, k in pairwise(found.table.index) if before not in rows}
    for k, cells in rows.items():
        if k in follows_gap:
            grid.append([": ", *[""] * len(cells)])
        texts = [cell.text + ("*" if cell.picked else " ") for cell in cells]
        grid.append([f"{'>' if k == found.best_k else ' '} {k:>2} ", *texts])
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    lines = [" ".join(map(str.rjust, row, widths)).rstrip() for row in grid]
    key = "> best k   * each criterion's own pick"
    if len(rows) < len(found.table):
        key += f"   ({len(rows)} of {len(found.table)} values of k shown)"
    return [*filter(None, lines), key]
