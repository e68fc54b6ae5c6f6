"""Rows that sum up other rows, which would otherwise become a cluster."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .numerals import is_text, rows_where

_LAST_ROWS = 8
_COLUMNS_SUMMED = 30
_TOTAL = r"(?i)\b(sub)?totals?\b"
_SUMMARY = re.compile(
    r"(grand |sub-? ?)?(totals?|sum|average|avg|mean|median|min|max|count|std|overall)"
    r"|summe|gesamt|totale|totaal|合計|合计|итого"
)


def find_totals(table: pa.Table, numbers: Sequence[pa.ChunkedArray]) -> list[int]:
    """Find rows that are labelled as a summary at the foot, or that are the sum of others."""
    last = len(table) - 1
    text = [column for column in table.columns if is_text(column)]
    found = {row for column in text for row in _labelled_foot(column)}
    worded = {row for column in text for row in _saying_total(column)}
    numbers = numbers[:_COLUMNS_SUMMED]

    start = 0
    for row in sorted(worded)[: len(table) // 2][:1000]:
        if row - start > 1 and _is_sum(numbers, row, start, row):
            found.add(row)
            start = row + 1
    # With no label to go by, a sum over a few rows could be chance.
    if last >= _LAST_ROWS and not found:
        ends = [(last, 0, last), (0, 1, last + 1)]
        found |= {row for row, start, stop in ends if _is_sum(numbers, row, start, stop)}
    return sorted(found)


def _saying_total(column: pa.ChunkedArray) -> list[int]:
    """A plain search goes first, since it is several times as fast as a pattern."""
    rows = rows_where(pc.match_substring(pc.ascii_lower(column), "total"))
    return rows[rows_where(pc.match_substring_regex(column.take(rows), _TOTAL))].tolist()


def _labelled_foot(column: pa.ChunkedArray) -> list[int]:
    """The last rows, where they say "Total" or the like and that is not one of the categories."""
    foot = {}
    for row in reversed(range(max(1, len(column) - _LAST_ROWS), len(column))):
        cell = column[row].as_py() or ""
        word = cell.strip(" :*").lower()
        if not _SUMMARY.fullmatch(word) or pc.index(column, cell).as_py() != row:
            break
        foot[row] = word
    return [] if list(foot.values()) == ["max"] else list(foot)  # Alone, Max is a person.


def _is_sum(numbers: Sequence[pa.ChunkedArray], row: int, start: int, stop: int) -> bool:
    """Whether at least half of a row's numbers are the sums over rows `start` to `stop`."""
    matches = []
    for column in numbers:
        if value := column[row].as_py():
            # Cheap and nearly always decisive: a sum stands out from its neighbour.
            neighbour = column[start if row < start else stop - 1].as_py() or 0
            part = column[start:stop]
            matches.append(
                abs(value) > abs(neighbour)
                and np.isclose(value, pc.sum(part).as_py() or 0, rtol=2e-3, atol=0)
                and abs(value) > pc.max(pc.abs(part)).as_py()
            )
    return bool(matches) and 2 * sum(matches) >= len(matches)
