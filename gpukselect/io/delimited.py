"""CSV and its relatives. Arrow reads a regular piece; Python's `csv` reads a ragged one."""

import csv
import io
import lzma
import statistics
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .header import HEAD_LINES, Record, find_layout
from .inputs import File
from .numerals import decimal_mark, is_number, is_text
from .paths import ARROW_CODECS
from .sheet import BATCH_BYTES, Format, Sheet, read_ahead, unique_names

ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]  # those that spreadsheets save
_JUDGED_CELLS = 1000  # of a row, in finding the separator
_JUDGED_BYTES = 2**23  # in finding the encoding
_CELL_LINES = 1000  # the most in a quoted cell that straddles two batches


@dataclass(frozen=True, kw_only=True)
class DelimitedSheet(Sheet):
    header: tuple[str, ...]
    encoding: str
    first_line: int
    padded: bool  # whether spaces follow the separators, which Arrow would keep
    line_bytes: int

    def locate(self, row: int) -> str:
        with _open_text(self.file, self.encoding) as text:
            records = _records(text, self.separator)
            rows = (r for r in records if r.line >= self.first_line and self._is_row(r))
            return f"line {next(islice(rows, row, None)).line}"

    def _read(self, columns: Sequence[str] | None, verbatim: bool) -> Iterator[pa.Table]:
        names = unique_names(self.header)
        for number, piece in enumerate(read_ahead(self._pieces())):
            skipped = self.first_line - 1 if number == 0 else 0
            table = None if self.padded else self._regular(piece, names, skipped, verbatim)
            yield self._ragged(piece, names, number) if table is None else table

    def _is_row(self, record: Record) -> bool:
        """A line of spaces is none. A line of separators is an empty one, as it is to pandas."""
        return len(record.cells) > 1 or len(self.header) == 1 or bool(record.cells[0].strip())

    def _holds_rows(self, cell: str) -> bool:
        """Whether two stray quotes have made one cell of the rows between them."""
        lines = [line.split(self.separator) for line in cell.splitlines()[1:-1]]
        rows = [len(line) == len(self.header) > 1 and any(map(is_number, line)) for line in lines]
        return bool(rows) and all(rows)

    def _pieces(self) -> Iterator[bytes]:
        """UTF-8 text, cut at the ends of rows."""
        with open_stream(self.file, self.encoding) as stream:
            while piece := stream.read(BATCH_BYTES):
                quotes, ends = _quotes(piece), [b"\n"]
                while ends[-1] and (len(ends) == 1 or quotes % 2) and len(ends) < _CELL_LINES:
                    ends.append(stream.readline())
                    quotes += ends[-1].count(b'"')
                yield piece + b"".join(ends[1:])

    def _regular(self, piece: bytes, names: list[str], skipped: int, verbatim: bool) -> Any:
        # Each block makes an array of each column, so a wide file needs large blocks.
        block = min(max(2**20, 1000 * self.line_bytes), 2**26)
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(piece),
                pyarrow.csv.ReadOptions(block_size=block, skip_rows=skipped, column_names=names),
                pyarrow.csv.ParseOptions(delimiter=self.separator),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names if verbatim else [], pa.string()),
                    decimal_point=self.decimal or ",",
                    null_values=[""],
                    true_values=[],
                    false_values=[],
                ),
            )
            quoted = b'"' in piece
            if not any(_is_suspect(column, quoted) for column in table.columns):
                return table
        return None

    def _ragged(self, piece: bytes, names: list[str], number: int) -> pa.Table:
        width = len(names)
        named = max((at + 1 for at, cell in enumerate(self.header) if cell.strip()), default=0)

        def fitted(record: Record) -> list[str]:
            cells = record.cells
            if "\n" in "".join(cells) and any(map(self._holds_rows, cells)):
                raise csv.Error(f"check the quotes on line {record.line} (a cell holds whole rows)")
            if len(cells) == width:
                return cells
            misfit = len(cells) < named or any(cell.strip() for cell in cells[width:])
            # Lines with no numbers, such as a footnote, cannot put a value in the wrong column.
            if misfit and (len(cells) > width or any(map(is_number, cells))):
                raise ValueError(
                    f"{self.file.name}, line {record.line}: the number of cells is {len(cells)}, "
                    f"not {width} as in the header. Correct the line, or give --separator or "
                    "--header."
                )
            return (cells + [""] * width)[:width]

        def read(first: int) -> pa.Table:
            text = io.StringIO(piece.decode("utf-8-sig"), newline="")
            records = _records(text, self.separator, strict=True, first=first)
            rows = (
                fitted(record)
                for record in records
                if (number or record.line >= self.first_line) and self._is_row(record)
            )
            schema, batches = pa.schema(dict.fromkeys(names, pa.string())), []
            while some := list(islice(rows, 10_000)):
                batches.append(pa.record_batch(list(zip(*some, strict=True)), schema=schema))
            return pa.Table.from_batches(batches, schema)

        with suppress(ValueError, csv.Error):
            return read(1)
        # Lines are counted only for a message.
        return read(1 + sum(before.count(b"\n") for before in islice(self._pieces(), number)))


def open_delimited(file: File, form: Format) -> Sheet:
    encoding = form.encoding or _find_encoding(file)
    with _open_text(file, encoding) as text:
        lines = list(islice(text, HEAD_LINES + (form.header or 0)))
    separator = form.separator or _find_separator(lines)
    head = list(_records(lines, separator))
    layout = find_layout(file.name, head, form.header)
    body = [cell for row in head if row.line >= layout.first_line for cell in row.filled]
    assumed = encoding == "cp1252" and not form.encoding
    return DelimitedSheet(
        file=file,
        header=layout.header,
        separator=separator,
        decimal=form.decimal or decimal_mark(body, separator),
        notes=(*["Read the text as Windows-1252."] * assumed, *layout.notes),
        encoding=encoding,
        first_line=layout.first_line,
        padded=head != list(_records(lines, separator, skip_spaces=False)),
        line_bytes=max(map(len, lines)),
    )


def open_stream(file: File, encoding: str = "utf-8") -> Any:
    """The file's bytes from the start, unpacked, and in UTF-8 if they were in `encoding`."""
    suffix, stream = Path(file.path).suffix.lower(), file.open()
    if suffix == ".xz":
        stream = lzma.LZMAFile(stream)  # noqa: SIM115
    elif suffix == ".zip":
        archive = zipfile.ZipFile(stream)
        members = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        if len(members) != 1:
            raise ValueError(f"{file.name} holds {len(members)} files. Unpack it first.")
        stream = archive.open(members[0])
    stream = pa.input_stream(stream, compression=ARROW_CODECS.get(suffix))
    return io.BufferedReader(pa.transcoding_input_stream(stream, encoding, "utf-8"))


def _open_text(file: File, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(open_stream(file, encoding), "utf-8-sig", newline="")


def _find_encoding(file: File) -> str:
    with open_stream(file) as stream:
        head = stream.read(_JUDGED_BYTES)
    whole_lines = head if len(head) < _JUDGED_BYTES else head.rpartition(b"\n")[0]
    found = charset_normalizer.from_bytes(whole_lines, cp_isolation=ENCODINGS, threshold=10).best()
    return found.encoding if found and found.encoding != "ascii" else "utf-8"


def _records(
    lines: Iterable[str],
    separator: str,
    *,
    strict: bool = False,
    skip_spaces: bool = True,
    first: int = 1,
) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces, strict=strict)
    line = first
    try:
        for cells in reader:
            if cells:
                yield Record(line, cells)
            line = reader.line_num + first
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


def _quotes(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord('"'))) if b'"' in text else 0


def _is_suspect(column: pa.ChunkedArray, quoted: bool) -> bool:
    """Arrow takes bad bytes as binary, and lets a stray quote swallow the lines after it."""
    if is_text(column):
        return quoted and bool(pc.any(pc.match_substring(column, "\n")).as_py())
    return bool(pa.types.is_binary(column.type))
