"""The numbers in one sheet, with the rows that are not data set apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..messages.words import listed
from .columns import find_column
from .numerals import Numbers, parse_numbers
from .sheet import Sheet
from .totals import find_totals


@dataclass(frozen=True)
class Measures:
    sheet: Sheet
    numbers: dict[str, Numbers]
    blank: np.ndarray  # Positions of the rows with nothing in them.
    is_data: np.ndarray  # False for blank rows, totals, footnotes and repeated headers.
    notes: tuple[str, ...]

    def data(self, name: str) -> pa.ChunkedArray:
        values = self.numbers[name].values
        return values if self.is_data.all() else values.filter(self.is_data)

    def unreadable(self, name: str) -> np.ndarray:
        rows = self.numbers[name].unreadable
        return rows[self.is_data[rows]]

    def check(self, name: str) -> None:
        """Stop at the first cell of a column that cannot be read for certain."""
        for row in self.unreadable(name)[:1]:
            cell = self.sheet.table[name][row].as_py().strip()[:60]
            raise self.sheet.origin.fault(row, name, f'"{cell}" {self.numbers[name].problem}')


def measure(sheet: Sheet, names: Sequence[str]) -> Measures:
    """Read the named columns as numbers."""
    numbers = {name: _parse(sheet, name) for name in names}
    values = [column.values for column in numbers.values()]
    is_data = np.ones(len(sheet.table), bool)
    blank = np.empty(0, np.intp)
    notes = []

    def set_apart(rows: Sequence[int] | np.ndarray, reason: str) -> None:
        if len(rows):
            is_data[rows] = False
            places = listed([sheet.origin.locate(row) for row in rows[:3]])
            more = f" and {len(rows) - 3:,} more" if len(rows) > 3 else ""
            notes.append(f"Left out {places}{more}: {reason}.")

    typed = sheet.origin.header is not None
    if typed and values and all(column.null_count for column in values):
        bare = np.flatnonzero(np.all([column.is_null().to_numpy() for column in values], axis=0))
        blank = bare[_are_blank(sheet.table.take(bare))]
        is_data[blank] = False
        if len(values) > 1:  # In a lone column, a word is more likely a slip than a footnote.
            worded = np.concatenate([column.unreadable for column in numbers.values()])
            set_apart(np.intersect1d(bare, worded), "text with no numbers")
            _check_one_table(sheet, names, bare, worded)

    rows = np.flatnonzero(is_data)
    if len(rows):
        span = slice(rows[0], rows[-1] + 1)
        text = sheet.table if typed else sheet.table.select([])
        totals = find_totals(text[span], [column[span] for column in values])
        set_apart([rows[0] + row for row in totals], "a summary of other rows")
    return Measures(sheet, numbers, blank, is_data, tuple(notes))


def _check_one_table(
    sheet: Sheet, names: Sequence[str], bare: np.ndarray, worded: np.ndarray
) -> None:
    """Stop at other column names that have numbers above and below them.

    `bare` are the rows with no numbers, and `worded` has a row once for each word in it.
    """
    rows, words = np.unique(worded, return_counts=True)
    # Only the first of consecutive rows of words can be a header. Units may follow it.
    rows = rows[np.isin(rows, bare) & (words >= max(2, len(names) - 1))]
    rows = rows[~np.isin(rows - 1, rows)]
    above = rows - np.searchsorted(bare, rows)  # how many rows of numbers come before each
    for row in rows[(above > 0) & (above < len(sheet.table) - len(bare))][:1000]:
        cells = {name: str(sheet.table[name][row].as_py() or "").strip() for name in names}
        cells = {name: cell for name, cell in cells.items() if cell}
        others = [cell for name, cell in cells.items() if not find_column(cell, [name])]
        if others and len(set(cells.values())) == len(cells):
            raise ValueError(
                f"{sheet.origin.name}, {sheet.origin.locate(row)}: a second table starts here, "
                f"with other columns ({listed(list(cells.values()), 3)}). Save each table on "
                "its own, or delete that row if it is not a header."
            )


def _parse(sheet: Sheet, name: str) -> Numbers:
    column = sheet.table[name]
    try:
        return parse_numbers(column, sheet.decimal)
    except pa.ArrowNotImplementedError as error:
        raise ValueError(
            f'{sheet.origin.name}: column "{name}" holds {column.type}, not numbers.'
        ) from error


def _are_blank(rows: pa.Table) -> np.ndarray:
    cells = (pc.utf8_trim_whitespace(column.cast(pa.string())) for column in rows.columns)
    return np.all([pc.equal(cell.fill_null(""), "").to_numpy() for cell in cells], axis=0)
