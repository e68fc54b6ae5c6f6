"""Rows that sum up others. Each batch names its suspects, and the whole table's sums judge them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ..io.numerals import rows_where
from .batch import NO_ROWS, Batch
from .block import Array
from .tallies import combined, tally

LAST_ROWS = 8  # of a file, in which a summary may stand; and the least that an unlabelled one sums
JUDGED_COLUMNS = 30
PROBED_ROWS = 2**18  # A longer batch is searched for subtotals only if these first rows have one.
MOST_SUSPECTS = 1000  # in a batch
TILE_ROWS = 2**13
STATISTICS = {
    "average|avg|mean|overall": "mean",
    "median": "median",
    "min(imum)?": "min",
    "max(imum)?": "max",
    "count": "count",
    "std|stdev|sd": "std",
    r".*\b(sub)?totals?\b.*|sum|summe|gesamt|totale|totaal|合計|合计|итого": "sum",
}


class Run(NamedTuple):
    """Consecutive rows of data, or one that is suspected of summing up others."""

    rows: int
    stats: Array  # a tally
    position: int = -1  # of a suspect, in the table
    statistic: str = ""  # that a suspect's label names
    above: Array | None = None  # (columns,): a median or deviation, which runs cannot add up to

    def joined(self, later: "Run") -> "Run":
        return Run(self.rows + later.rows, combined(self.stats, later.stats))


class Ledger(NamedTuple):
    """A batch's rows of data, as runs."""

    names: Sequence[str]
    runs: Sequence[Run]
    opens_file: bool

    @classmethod
    def of(
        cls,
        batch: Batch,
        start: int,
        numbers: Mapping[str, Array],
        stats: Mapping[str, Array],
        text: Sequence[str],
        kept: Array,
    ) -> "Ledger":
        """`numbers` are host columns, with their `stats`. A label may stand in a `text` column."""
        names = list(numbers)[:JUDGED_COLUMNS]
        columns = [numbers[name] for name in names]
        opens_file = not (batch.first or (batch.sheet and batch.sheet.first))
        if not (suspects := _suspects(batch, columns, text, kept)):
            whole = np.hstack([stats[name] for name in names])
            return cls(names, [Run(int(np.count_nonzero(kept)), whole)], opens_file)
        runs, first = [], 0
        foot = min(row for row in suspects if row > max(suspects) - LAST_ROWS)
        for row, statistic in sorted(suspects.items()):
            own = _run(columns, kept, row, row + 1)
            above = _unaddable(statistic, columns, kept[:foot])
            runs += [
                _run(columns, kept, first, row),
                Run(1, own.stats, start + row, statistic, above),
            ]
            first = row + 1
        return cls(names, [*runs, _run(columns, kept, first, batch.rows)], opens_file)


def find_totals(ledgers: Sequence[Ledger]) -> Array:
    """The positions of the suspects that the arithmetic shows to sum up other rows."""
    if all(len(ledger.runs) == 1 for ledger in ledgers):
        return NO_ROWS
    names = list(dict.fromkeys(name.casefold() for own in ledgers for name in own.names))
    files: list[list[Run]] = []
    for ledger in ledgers:
        files += [[]] * (ledger.opens_file or not files)
        files[-1] += [_aligned(run, ledger.names, names) for run in ledger.runs if run.rows]
    found, earlier = list[int](), _nothing(len(names))
    for runs in files:
        own, data = _totals_among(runs, earlier)
        found, earlier = found + own, earlier.joined(data)
    return np.array(sorted(found), np.intp)


def _totals_among(runs: Sequence[Run], earlier: Run) -> tuple[list[int], Run]:
    """The totals in one file, and its other rows. `earlier` are those of the files before it."""
    nothing = _nothing(earlier.stats.shape[1])
    found, below = [], sum(run.rows for run in runs)
    section = file = body = rest = nothing  # `body` ends at the foot's labels; `rest` lacks row one
    for run in runs:
        below -= run.rows
        foot, spans = below < LAST_ROWS, [section] * (run.statistic == "sum")
        if run.position >= 0 and foot and (run.statistic or not below):
            spans += [file, body, earlier.joined(file), earlier.joined(body)]
        if any(_agrees(run, span) for span in spans):
            found.append(run.position)
            section = nothing
            continue
        section, file = section.joined(run), file.joined(run)
        body = body if foot and run.statistic else body.joined(run)
        rest = rest if run is runs[0] else rest.joined(run)
    if runs and runs[0].position >= 0 and _agrees(runs[0]._replace(statistic=""), rest):
        return [runs[0].position, *found], rest
    return found, file


def _agrees(suspect: Run, others: Run) -> bool:
    if others.rows < (2 if suspect.statistic else LAST_ROWS):
        return False
    values, statistic = suspect.stats[1], suspect.statistic or "sum"
    count, low, high, sums = np.where(others.stats[0] > 1, others.stats, np.nan)
    # A sum that one row makes up alone is that row over again.
    totals = np.where((sums == low) | (sums == high), np.nan, sums)
    judged = np.isfinite(values) & (values != 0)
    summed = judged & np.isclose(values, totals, rtol=2e-3, atol=0)
    if statistic == "sum" and (2 * summed.sum() >= judged.sum() or not summed.any()):
        return bool(summed.any())
    means = sums / count
    # A row of totals may give some columns' means instead.
    known = {"sum": [totals, means], "mean": [means], "min": [low], "max": [high], "count": [count]}
    expected = np.array(known.get(statistic, [suspect.above]))
    # An average is often rounded, by half a unit of the last digit that it shows.
    digits = np.array([len(f"{value:.15g}".partition(".")[2]) for value in values])
    rounding = 0.5 * 10.0**-digits + 1e-9 * np.abs(values)
    matches = (np.abs(values - expected) <= rounding).any(axis=0)
    # In a constant column, or a flag, any row would agree.
    telling = np.isfinite(values) & ~((high - low <= 2 * rounding) & (values <= high))
    return bool(matches[telling].sum() > 0.75 * telling.sum())


def _suspects(
    batch: Batch, columns: Sequence[Array], text: Sequence[str], kept: Array
) -> dict[int, str]:
    """By row, the statistic that its label names. The first and last rows may have no label."""
    if not kept.any():
        return {}
    first, end = int(kept.argmax()), len(kept) - int(kept[::-1].argmax())
    foot = [row for row in range(max(first, end - LAST_ROWS), end) if kept[row]]
    suspects = {row: "" for row in (first, end - 1) if _stands_out(columns, row)}
    suspects |= {row: "sum" for row in _saying_total(batch, text) if kept[row]}
    return suspects | dict(_labels(batch, text, foot))


def _stands_out(columns: Sequence[Array], row: int) -> bool:
    """Cheap and nearly always decisive: most of a total's numbers top those of the rows near it."""
    first = max(0, row - 64)
    sizes = np.abs(np.array([column[first : row + 64] for column in columns], float))
    own = sizes[:, row - first]
    tops = (own > 0) & ((sizes >= own[:, None]).sum(axis=1) == 1)
    return bool(2 * tops.sum() >= max(1, (own > 0).sum()))


def _saying_total(batch: Batch, text: Sequence[str]) -> list[int]:
    def among(name: str, rows: Array | None) -> Array:
        return rows_where(pc.match_substring(pc.ascii_lower(batch.text(name, rows)), "total"))

    if batch.rows > PROBED_ROWS:
        text = [name for name in text if len(among(name, np.arange(PROBED_ROWS)))]
    found = np.concatenate([NO_ROWS, *(among(name, None) for name in text)])
    return np.unique(found)[:MOST_SUSPECTS].tolist()


def _labels(batch: Batch, text: Sequence[str], rows: list[int]) -> Iterator[tuple[int, str]]:
    """Those of the rows that bear the name of a statistic."""
    cells = [batch.text(name, np.array(rows, np.intp)).to_pylist() for name in text]
    for row, *words in zip(rows, *cells, strict=True):
        for pattern, statistic in STATISTICS.items():
            if any(re.fullmatch(pattern, word.strip(" :*").lower()) for word in words if word):
                yield row, statistic


def _run(columns: Sequence[Array], kept: Array, first: int, last: int) -> Run:
    spans = [slice(at, min(at + TILE_ROWS, last)) for at in range(first, last + 1, TILE_ROWS)]
    tiles = (np.array([own[span] for own in columns], float).T[kept[span]] for span in spans)
    return Run(int(kept[first:last].sum()), reduce(combined, map(tally, tiles)))


def _unaddable(statistic: str, columns: Sequence[Array], kept: Array) -> Array | None:
    if statistic not in ("median", "std"):
        return None
    parts = (pd.Series(column[: len(kept)][kept], dtype=float) for column in columns)
    return np.array([part.agg(statistic) if part.count() > 1 else np.nan for part in parts])


def _nothing(width: int) -> Run:
    return Run(0, tally(np.empty((0, width))))


def _aligned(run: Run, own: Sequence[str], names: Sequence[str]) -> Run:
    """Files may differ in their columns, and in their order."""
    places = [names.index(name.casefold()) for name in own]
    stats, above = _nothing(len(names)).stats, np.full(len(names), np.nan)
    stats[:, places], above[places] = run.stats, np.nan if run.above is None else run.above
    return run._replace(stats=stats, above=above)
