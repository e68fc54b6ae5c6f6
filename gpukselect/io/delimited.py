"""CSV and its relatives. Arrow reads a regular file; Python's `csv` reads a ragged one."""

import csv
import io
import lzma
import statistics
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .header import HEAD_LINES, Layout, Record, find_layout
from .numerals import decimal_mark, is_number, is_text
from .paths import ARROW_CODECS, STDIN, display_name
from .request import Format
from .sheet import Origin, Sheet, unique_names

_BATCH_ROWS = 10_000
_BLOCK_ROWS = 1000
_JUDGED_CELLS = 1000  # of a row, in finding the separator

Opener = Callable[[], pa.NativeFile]


def read_delimited(path: Path, form: Format) -> Sheet:
    name = display_name(path)
    open_bytes = _opener(path)

    def open_utf8() -> pa.NativeFile:
        return pa.transcoding_input_stream(open_bytes(), form.encoding, "utf-8")

    lines = list(islice(_lines(open_utf8), HEAD_LINES + (form.header or 0)))
    separator = form.separator or _find_separator(lines)
    head = list(_records(lines, separator))
    layout = find_layout(name, head, form.header)
    body = [cell for row in head if row.line >= layout.first_line for cell in row.filled]
    decimal = form.decimal or decimal_mark(body, separator)
    names = unique_names(layout.header)
    padded = head != list(_records(lines, separator, skip_spaces=False))

    # Each block makes an array of each column, so a wide file needs large blocks.
    block = min(max(2**20, _BLOCK_ROWS * max(map(len, lines))), 2**25)
    options = pyarrow.csv.ReadOptions(
        block_size=block, skip_rows=layout.first_line - 1, column_names=names
    )

    def records(strict: bool) -> Iterator[Record]:
        every = _records(_lines(open_utf8), separator, strict=strict)
        return (record for record in every if record.line >= layout.first_line)

    def read(types: dict[str, pa.DataType]) -> pa.Table:
        if not padded:
            with suppress(pa.ArrowInvalid), open_utf8() as stream:
                table = pyarrow.csv.read_csv(
                    stream,
                    options,
                    pyarrow.csv.ParseOptions(delimiter=separator),
                    pyarrow.csv.ConvertOptions(
                        column_types=types, decimal_point=decimal or ",", true_values=[],
                        false_values=[],
                    ),
                )  # fmt: skip
                if not any(map(_is_suspect, table.columns)):
                    return table
        return _read_ragged(name, records(strict=True), layout)

    def locate(row: int) -> str:
        return f"line {next(islice(records(strict=False), row, None)).line}"

    cells = partial(read, dict.fromkeys(names, pa.string()))
    origin = Origin(name, cells, locate, layout.header, separator)
    return Sheet(read({}), origin, decimal, layout.notes)


def _opener(path: Path) -> Opener:
    """A way to read the file's bytes from the start, as often as needed."""
    suffix = path.suffix.lower()
    if path == STDIN:
        return partial(pa.BufferReader, sys.stdin.buffer.read())
    if suffix == ".xz":
        return partial(pa.BufferReader, lzma.decompress(path.read_bytes()))
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
            if len(members) != 1:
                raise ValueError(f"{path} holds {len(members)} files. Unpack it first.")
            return partial(pa.BufferReader, archive.read(members[0]))
    if not path.is_file():  # A pipe can be read only once.
        return partial(pa.BufferReader, path.read_bytes())
    return partial(pa.input_stream, path, compression=ARROW_CODECS.get(suffix))


def _lines(open_utf8: Opener) -> Iterator[str]:
    with io.TextIOWrapper(open_utf8(), "utf-8-sig", newline="") as text:
        yield from text


def _records(
    lines: Iterable[str], separator: str, *, strict: bool = False, skip_spaces: bool = True
) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces, strict=strict)
    line = 1
    try:
        for cells in reader:
            if cells:
                yield Record(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"check the quotes on line {line} ({error})") from error


def _find_separator(lines: list[str]) -> str:
    """The separator that splits the rows evenly and leaves the most text readable as numbers."""

    def merit(separator: str) -> tuple[bool, bool, bool, int]:
        rows = [[""]]
        with suppress(csv.Error):  # The wrong separator can make one endless cell of a row.
            rows = [record.cells for record in _records(lines[-20:], separator)] or rows
        widths = [len(row) for row in rows]
        width = statistics.median_high(widths)
        numbers = [cell for row in rows for cell in row[:_JUDGED_CELLS] if is_number(cell)]
        splits = width > 1 and bool(numbers)
        if separator == " ":  # Spaces also occur in text and dates, so they must earn more.
            mostly = 2 * len(numbers) > min(width, _JUDGED_CELLS) * len(rows)
            return (splits and mostly, False, False, 0)
        even = splits and widths.count(width) >= 0.8 * len(rows)
        return (splits, True, even, sum(map(len, numbers)))

    return max(",;\t| ", key=merit)


def _is_suspect(column: pa.ChunkedArray) -> bool:
    """Arrow takes bad bytes as binary, and lets a stray quote swallow the lines after it."""
    if is_text(column):
        return bool(pc.any(pc.match_substring(column, "\n")).as_py())
    return bool(pa.types.is_binary(column.type))


def _read_ragged(name: str, records: Iterator[Record], layout: Layout) -> pa.Table:
    width = len(layout.header)
    named = max((i + 1 for i, cell in enumerate(layout.header) if cell.strip()), default=0)

    def fit(record: Record) -> list[str]:
        cells = record.cells
        if len(cells) == width:
            return cells
        misfit = len(cells) < named or any(cell.strip() for cell in cells[width:])
        # Lines with no numbers, such as a footnote, cannot put a value in the wrong column.
        if misfit and (len(cells) > width or any(map(is_number, cells))):
            raise ValueError(
                f"{name}, line {record.line}: the number of cells is {len(cells)}, not {width} as "
                "in the header. Correct the line, or give --separator or --header."
            )
        return (cells + [""] * width)[:width]

    schema = pa.schema(dict.fromkeys(unique_names(layout.header), pa.string()))
    batches = []
    while rows := [fit(record) for record in islice(records, _BATCH_ROWS)]:
        batches.append(pa.record_batch(list(zip(*rows, strict=True)), schema=schema))
    return pa.Table.from_batches(batches, schema)
