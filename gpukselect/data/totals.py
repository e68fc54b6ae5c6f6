"""Rows that are no data: sums of other rows, footnotes and repeated headers."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ..io.numerals import rows_where
from ..messages.words import listed
from .batch import NO_ROWS, Batch, Numbers
from .block import Array
from .names import find_column

LAST_ROWS = 8  # in which a summary may stand, and the least of which it may be unlabelled
JUDGED_COLUMNS = 30
SEARCHED_ROWS = 2**18  # A longer run of rows is no report with subtotals.
STATISTICS: dict[str, Callable[[Array], float]] = {
    "average|avg|mean|overall": np.mean,
    "median": np.median,
    "min(imum)?": np.min,
    "max(imum)?": np.max,
    "count": len,
    "std|stdev|sd": lambda values: float(np.std(values, ddof=1)),
    r".*\b(sub)?totals?\b.*|sum|summe|gesamt|totale|totaal|合計|合计|итого": np.sum,
}


def find_totals(batch: Batch, numbers: Sequence[Array], text: Sequence[str], kept: Array) -> Array:
    """The rows, among those `kept`, that the arithmetic shows to sum up others.

    `numbers` are host columns, and `text` names the columns in which a label may stand.
    """
    numbers, found = numbers[:JUDGED_COLUMNS], list[int]()

    def agrees(row: int, start: int, stop: int, statistic: Callable[[Array], float]) -> bool:
        others = kept[start:stop].copy()
        others[[at - start for at in found if start <= at < stop]] = False
        return _agrees(numbers, row, slice(start, stop), others, statistic)

    start = 0
    for row in _saying_total(batch, text):
        if kept[row] and agrees(row, start, row, np.sum):
            found.append(row)
            start = row + 1
    end = len(kept) - int(kept[::-1].argmax())
    foot = [row for row in range(max(1, end - LAST_ROWS), end) if kept[row]]
    labelled = [pair for pair in _labels(batch, text, foot) if pair[0] not in found]
    for row, statistic in labelled:
        if any(agrees(row, 0, stop, statistic) for stop in {labelled[0][0], row}):
            found.append(row)
    if batch.rows > LAST_ROWS and foot and foot[-1] not in found:
        for row, start, stop in (foot[-1], 0, foot[-1]), (0, 1, batch.rows):
            if _stands_out(numbers, row, start, stop) and agrees(row, start, stop, np.sum):
                found.append(row)
    return np.unique(np.array(found, np.intp))


def is_sum(values: Array, sums: Array) -> bool:
    """Whether at least half of a row's numbers are those sums of other rows."""
    judged = np.isfinite(values) & (values != 0)
    matches = np.isclose(values, sums, rtol=2e-3, atol=0)[judged]
    return bool(len(matches) and 2 * matches.sum() >= len(matches))


def worded_rows(numbers: Mapping[str, Numbers]) -> tuple[Array, Array]:
    """The rows with words but no number in these columns, and how many words each has."""
    worded = [column.unreadable for column in numbers.values()]
    if len(worded) < 2:  # In a lone column, a word is more likely a slip than a footnote.
        return NO_ROWS, NO_ROWS
    rows, words = np.unique(np.concatenate(worded), return_counts=True)
    for column in numbers.values() if len(rows) else ():
        bare = np.isnan(column.values[rows]).reshape(len(rows), column.values[0].size).all(axis=1)
        rows, words = rows[bare], words[bare]
    return rows, words


def other_names(batch: Batch, names: Sequence[str], row: int) -> list[str]:
    """A row's cells in those columns, unless they merely repeat the header."""
    cells = {name: batch.text(name, np.array([row]))[0].as_py() for name in names}
    cells = {name: cell for name, cell in cells.items() if cell}
    repeats = all(find_column(cell, [name]) for name, cell in cells.items())
    return [] if repeats else list(cells.values())


def check_one_table(
    batch: Batch, names: Sequence[str], rows: Array, words: Array, kept: Array
) -> None:
    """Stop at other column names that have numbers above and below them."""
    # Only the first of consecutive rows of words can be a header. Units may follow it.
    headers = rows[words >= max(2, len(names) - 1)]
    headers = headers[~np.isin(headers - 1, headers)]
    first, last = kept.argmax(), len(kept) - kept[::-1].argmax()
    for row in headers[(headers > first) & (headers < last)][:1000]:
        cells = other_names(batch, names, row)
        if cells and len(set(cells)) == len(cells) and not any(c[0].isdigit() for c in cells):
            raise ValueError(
                f"{batch.source}, {batch.locate(row)}: a second table starts here, with other "
                f"columns ({listed(cells, 3)}). Save each table on its own, or delete that row "
                "if it is not a header."
            )


def _agrees(
    numbers: Sequence[Array], row: int, span: slice, others: Array, statistic: Callable[..., float]
) -> bool:
    if others.sum() < 2:
        return False
    values = np.array([column[row] for column in numbers], float)
    parts = [column[span][others].astype(float, copy=False) for column in numbers]
    parts = [part[~np.isnan(part)] for part in parts]

    def expected(function: Callable[..., float]) -> Array:
        # A sum that one row makes up alone is that row over again.
        size = np.count_nonzero if function is np.sum else len
        return np.array([function(part) if size(part) > 1 else np.nan for part in parts])

    if statistic is np.sum and is_sum(values, expected(np.sum)):
        return True
    # An average is often rounded, by half a unit of the last digit that it shows.
    digits = np.array([len(f"{value:.15g}".partition(".")[2]) for value in values])
    rounding = 0.5 * 10.0**-digits + 1e-9 * np.abs(values)
    functions: list[Any] = (
        [statistic, np.mean] if statistic is np.sum else [statistic]
    )  # as a Total may mix
    matches = np.any([np.abs(values - expected(own)) <= rounding for own in functions], axis=0)
    return bool(matches.sum() > 0.75 * np.isfinite(values).sum())


def _stands_out(numbers: Sequence[Array], row: int, start: int, stop: int) -> bool:
    """Cheap and nearly always decisive: most of a total's numbers top those of the rows near it."""
    near = slice(max(start, row - 64), min(stop, row + 64))
    judged = [column for column in numbers if abs(float(column[row])) > 0]
    tops = [
        not (abs(column[near].astype(float)) >= abs(float(column[row]))).any() for column in judged
    ]
    return 2 * sum(tops) >= max(1, len(judged))


def _saying_total(batch: Batch, text: Sequence[str]) -> list[int]:
    if batch.rows > SEARCHED_ROWS:
        return []
    found = [rows_where(pc.match_substring(pc.ascii_lower(batch.text(n)), "total")) for n in text]
    return np.unique(np.concatenate([NO_ROWS, *found]))[: min(batch.rows // 2, 1000)].tolist()


def _labels(
    batch: Batch, text: Sequence[str], rows: list[int]
) -> Iterator[tuple[int, Callable[[Array], float]]]:
    """Those of the rows that bear the name of a statistic."""
    cells = [batch.text(name, np.array(rows, np.intp)).to_pylist() for name in text]
    for row, *words in zip(rows, *cells, strict=True):
        for pattern, statistic in STATISTICS.items():
            if any(re.fullmatch(pattern, word.strip(" :*").lower()) for word in words if word):
                yield row, statistic
