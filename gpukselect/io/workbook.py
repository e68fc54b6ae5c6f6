"""Excel and OpenDocument workbooks."""

from collections.abc import Sequence
from datetime import datetime, time
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from .header import HEAD_LINES, Record, find_layout
from .numerals import decimal_mark
from .request import Format
from .sheet import Origin, Sheet, unique_names


def read_workbook(path: Path, form: Format) -> Sheet:
    """Read the sheet named, or else the one with the most cells."""
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        titles = book.sheet_names
        wanted = [title for title in titles if (form.sheet or title).lower() == title.lower()]
        if not wanted:
            raise ValueError(f'{path} has no sheet "{form.sheet}". It has: {", ".join(titles)}.')
        sheets = (book.get_sheet_by_name(title, load_merged_cells=False) for title in wanted)
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    except CalamineError as error:
        raise OSError(error) from error

    values = sheet.to_python(skip_empty_area=False)
    first_rows = values[: HEAD_LINES + (form.header or 0)]
    head = [Record(line, list(map(_text, row))) for line, row in enumerate(first_rows, 1)]
    layout = find_layout(str(path), head, form.header)
    top = layout.first_line - 1
    # Cells that the workbook itself holds as numbers say nothing of how its author types them.
    typed = [cell for row in values[top : top + HEAD_LINES] for cell in row if type(cell) is str]
    decimal = form.decimal or decimal_mark(typed, separator="")

    names = unique_names(layout.header)
    columns = {name: [row[i] for row in values[top:]] for i, name in enumerate(names)}
    table = pa.table({name: _column(column, decimal) for name, column in columns.items()})

    def cells() -> pa.Table:
        return pa.table({name: list(map(_text, column)) for name, column in columns.items()})

    notes = layout.notes
    if len(wanted) > 1:
        notes = (f'Read the largest sheet, "{sheet.name}"; --sheet picks another.', *notes)
    origin = Origin(str(path), cells, lambda row: f"row {top + row + 1}", layout.header)
    return Sheet(table, origin, decimal, notes)


def _column(values: Sequence[object], decimal: str | None) -> pa.Array:
    """Numbers if all the cells are; otherwise text, with one decimal mark throughout."""
    if all(type(value) in (int, float) or value == "" for value in values):
        return pa.array([None if value == "" else value for value in values], pa.float64())
    mark = decimal or "."
    return pa.array([v if isinstance(v, str) else _text(v).replace(".", mark) for v in values])


def _text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)
