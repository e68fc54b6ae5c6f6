"""Where the table starts among a sheet's first lines: below any title, header and units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from .numerals import is_number, is_word

HEAD_LINES = 100
HEAD_COLUMNS = 60  # Enough to tell a header from data, and quick on the widest file.
EXCUSES = ("tbd", "tba", "tbc", "unknown", "pending", "error", "todo")  # for a missing number
LEGENDS = ("unit", "units", "text", "date")  # what a row of units may say over a text column


@dataclass(frozen=True)
class Record:
    """The cells of one row, and the line on which it starts, from 1."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells[:HEAD_COLUMNS] if cell.strip()]

    def at(self, columns: Sequence[int]) -> list[str]:
        return [self.cells[column] for column in columns if column < len(self.cells)]


@dataclass(frozen=True)
class Layout:
    header: tuple[str, ...]
    first_line: int
    notes: tuple[str, ...]


def find_layout(name: str, head: Sequence[Record], header_line: int | None) -> Layout:
    """Find the column names and the first line of data, and say what was passed over."""
    rows = [record for record in head if record.filled and record.line >= (header_line or 0)]
    if not rows:
        where = f" from line {header_line} on" if header_line else ""
        raise ValueError(f"{name} is empty{where}.")
    numeric = _numeric_columns(rows)
    start = next((i for i, row in enumerate(rows) if _is_data(row, rows[-1], numeric)), len(rows))
    notes = []

    header = rows[0] if header_line else None
    if header_line is None:
        header = _best_header(rows[:start], numeric, {row.line for row in rows})
        if header is None and start < len(rows) and _numbers_are_names(rows[start:], numeric):
            header = rows[start]
            notes.append(
                f"Took the numbers on line {header.line} as column names; --header 0 keeps them."
            )
    if header is None:
        first = next((row for row in rows if any(map(is_number, row.at(numeric)))), rows[0])
        names = tuple(f"column {i + 1}" for i in range(len(first.cells)))
        notes.append(f"Found no column names; if line {first.line} has them, use --header.")
        first_line, skipped = first.line, [row.line for row in rows if row.line < first.line]
    else:
        names = tuple(header.cells)
        below = [row for row in rows[: start + 1] if row.line > header.line]
        units = [row.line for row in below[:1] if _is_units(row, numeric)]
        skipped = [row.line for row in rows if row.line < header.line] + units
        last = max([header.line, *units])
        first_line = next((record.line for record in head if record.line > last), last + 1)
    if skipped:
        lines = ", ".join(map(str, skipped))
        notes.append(f"Skipped the title or units on line{'s' * (len(skipped) > 1)} {lines}.")
    return Layout(names, first_line, tuple(notes))


def _numeric_columns(rows: Sequence[Record]) -> list[int]:
    body = rows[len(rows) // 3 :]
    columns = range(min(HEAD_COLUMNS, max(len(row.cells) for row in body)))
    cells = ([cell for row in body for cell in row.at([column])] for column in columns)
    return [
        column
        for column, sample in enumerate(cells)
        if sum(map(is_number, sample)) >= max(1, sum(map(is_word, sample)))
    ]


def _is_data(row: Record, typical: Record, numeric: Sequence[int]) -> bool:
    cells = row.at(numeric)
    numbers = sum(map(is_number, cells))
    return numbers > sum(map(is_word, cells)) and 2 * len(row.filled) > len(typical.filled)


def _is_units(row: Record, numeric: Sequence[int]) -> bool:
    """Words over the numbers and nothing over the text. Ann,tbd,25k is a row with bad cells."""
    cells = row.at(numeric)
    others = [cell for at, cell in enumerate(row.cells[:HEAD_COLUMNS]) if at not in numeric]
    if any(re.match(r"\s*[^\W_]", cell) for cell in others if cell.strip().lower() not in LEGENDS):
        return False
    amounts = any(re.match(r"\W*(?!1/|10\^|1,?000|000)\d", cell) for cell in cells)
    excuses = any(cell.strip().lower() in EXCUSES for cell in cells)
    return any(map(is_word, cells)) and not (amounts or excuses) and len(numeric) > 1


def _best_header(rows: Sequence[Record], numeric: Sequence[int], lines: set[int]) -> Record | None:
    """The row with most distinct names: titles, group names and units have fewer."""
    worded = [row for row in rows if 2 * sum(map(is_word, row.at(numeric))) >= len(numeric)]

    def merit(row: Record) -> tuple[int, int, bool]:
        # On a tie, a title is above a lone name, or has an empty line below it.
        lone = len(row.cells) == len(numeric) == 1 and not re.search(r"\b\d", row.cells[0])
        return len(set(row.filled)), row.line * lone, row.line + 1 in lines

    return max(worded, key=merit, default=None)


def _numbers_are_names(rows: Sequence[Record], numeric: Sequence[int]) -> bool:
    """Whether the first row is pandas' 0, 1, 2, or years or wavelengths, unlike the rows below."""
    first, *rest = ([_float(cell) for cell in row.at(numeric)] for row in rows)
    rest = [row for row in rest if len(row) == len(first)]
    columns = [i for i, value in enumerate(first) if value == value]
    if not rest or not columns:
        return False
    names, below = [first[i] for i in columns], [[row[i] for i in columns] for row in rest]
    if _count_up(names) and not all(map(_count_up, below)):
        return len(names) > 2 or names[0] == 0 or _are_years(names[:1])
    if len(names) == 1:
        return rows[0].cells[-1] == "0" and not any(row[0].is_integer() for row in below)
    rising = all(a < b for a, b in pairwise(names))
    apart = all(
        all(row[i] < name for row in below) or all(row[i] > name for row in below)
        for i, name in enumerate(names)
    )
    years = _are_years(names) and not any(map(_are_years, below))
    return rising and apart + years + (len(names) > 4) >= 2


def _are_years(values: Sequence[float]) -> bool:
    return all(1900 <= value <= 2100 for value in values)


def _count_up(values: Sequence[float]) -> bool:
    return values[0].is_integer() and all(b == a + 1 for a, b in pairwise(values))


def _float(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return float("nan")
