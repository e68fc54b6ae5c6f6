"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from .header import HEAD_LINES, Record, find_layout
from .inputs import File
from .numerals import decimal_mark
from .sheet import Format, Sheet, unique_names

VISIBLE = SheetVisibleEnum.Visible


@dataclass(frozen=True, kw_only=True)
class WorkbookSheet(Sheet):
    columns: dict[str, list[object]] = field(repr=False)
    top: int  # how many rows lie above the data

    def locate(self, row: int) -> str:
        return f"row {self.top + row + 1}"

    def _read(self, columns: Sequence[str] | None, verbatim: bool) -> Iterator[pa.Table]:
        yield pa.table(
            {
                name: _as_text(cells, self.decimal) if verbatim else _column(cells, self.decimal)
                for name, cells in self.columns.items()
            }
        )


def open_workbook(file: File, form: Format) -> Sheet:
    """The sheet named, or else the visible one with the most cells."""
    try:
        with file.open() as stream:
            book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        titles = book.sheet_names
        wanted = [
            about.name
            for about in book.sheets_metadata
            if (
                about.name.lower() == form.sheet.lower() if form.sheet else about.visible == VISIBLE
            )
        ]
        if not wanted:
            raise ValueError(
                f'{file.name} has no sheet "{form.sheet}". It has: {", ".join(titles)}.'
            )
        sheets = (book.get_sheet_by_name(title, load_merged_cells=False) for title in wanted)
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    except CalamineError as error:
        raise OSError(error) from error

    values = sheet.to_python(skip_empty_area=False)
    first_rows = values[: HEAD_LINES + (form.header or 0)]
    head = [Record(line, list(map(_text, row))) for line, row in enumerate(first_rows, 1)]
    layout = find_layout(file.name, head, form.header)
    top = layout.first_line - 1
    # Cells that the workbook itself holds as numbers say nothing of how its author types them.
    typed = [cell for row in values[top : top + HEAD_LINES] for cell in row if type(cell) is str]
    decimal = form.decimal or decimal_mark(typed, separator="")

    names = unique_names(layout.header)
    columns: dict[str, list[object]] = {
        name: [row[at] for row in values[top:]] for at, name in enumerate(names)
    }
    notes = layout.notes
    if len(wanted) > 1:
        notes = (f'Read the largest sheet, "{sheet.name}"; --sheet picks another.', *notes)
    return WorkbookSheet(
        file=file, header=layout.header, decimal=decimal, notes=notes, columns=columns, top=top
    )


def _column(values: Sequence[object], decimal: str | None) -> pa.Array:
    """Numbers if all the cells are; otherwise text, with one decimal mark throughout."""
    if all(type(value) in (int, float) or value == "" for value in values):
        return pa.array([None if value == "" else value for value in values], pa.float64())
    return _as_text(values, decimal)


def _as_text(values: Sequence[object], decimal: str | None) -> pa.Array:
    mark = decimal or "."
    return pa.array(
        [v if isinstance(v, str) else _text(v).replace(".", mark) for v in values], pa.string()
    )


def _text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)
