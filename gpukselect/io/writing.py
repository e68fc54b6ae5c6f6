"""Write the input's rows again, with a cluster column."""

import csv
import io
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .atomic import atomic_path
from .file_rows import Part, Rows
from .numerals import parse_numbers
from .paths import ARROW_CODECS, PARQUET, format_suffix
from .sheet import Origin

_BLOCK_CELLS = 500_000
# A spreadsheet runs a cell that starts like this, unless it is just a signed number.
_FORMULA = r"^\s*[=@+-]"
_SIGNED = r"(?i)^\s*[+-]+(?:[\d\p{Z}\p{Sc}.,'%]*(?:e[+-]?\d+)?|inf|infinity|nan)\s*$"


def write_labels(path: Path, rows: Rows, labels: np.ndarray) -> None:
    """Write CSV, TSV or Parquet, by the suffix. Rows that were left out have no label."""
    table = _labelled(rows, labels, as_text=format_suffix(path) not in PARQUET)
    write_tables(path, [table], rows.parts[0].origin)


def print_labels(stream: BinaryIO, rows: Rows, labels: np.ndarray) -> None:
    """Write CSV to a stream that is already open."""
    print_tables(stream, [_labelled(rows, labels, as_text=True)], rows.parts[0].origin)


def write_tables(path: Path, tables: Iterable[pa.Table], origin: Origin | None = None) -> None:
    """Write tables of one schema as one file, holding one at a time."""
    suffix, tables = format_suffix(path), iter(tables)
    with atomic_path(path) as temporary:
        if suffix in PARQUET:
            import pyarrow.parquet as pq

            first = next(tables)
            with pq.ParquetWriter(temporary, first.schema) as writer:
                for table in chain([first], tables):
                    writer.write_table(table)
        else:
            codec = ARROW_CODECS.get(path.suffix.lower())
            with pa.output_stream(temporary, compression=codec) as stream:
                print_tables(stream, tables, origin, tabs=suffix == ".tsv")


def print_tables(
    stream: BinaryIO, tables: Iterable[pa.Table], origin: Origin | None = None, tabs: bool = False
) -> None:
    # Whoever saved semicolons has a spreadsheet that expects them.
    separator = "\t" if tabs else ";" if origin and origin.separator == ";" else ","
    for at, table in enumerate(tables):
        if at == 0:
            _write_header(stream, table, (origin and origin.header) or (), separator)
        _write_lines(stream, table, separator)


def _labelled(rows: Rows, labels: np.ndarray, as_text: bool) -> pa.Table:
    tables = [_cells(part, set(rows.columns), as_text) for part in rows.parts]
    name = label_name(name for table in tables for name in table.column_names)
    shown, marks = [], []
    ends = np.cumsum([part.used.sum() for part in rows.parts])
    for part, table, own in zip(rows.parts, tables, np.split(labels, ends[:-1]), strict=True):
        column = np.full(len(table), -1, np.int32)
        column[part.used] = own
        keep = np.ones(len(table), bool)
        keep[part.blank] = False
        shown.append(table.filter(keep) if len(part.blank) else table)
        marks.append(pa.array(column[keep], mask=column[keep] < 0))
    return _stacked(shown).append_column(name, pa.chunked_array(marks))


def label_name(columns: Iterable[str]) -> str:
    taken = {name.lower() for name in columns}
    names = chain(["cluster"], (f"cluster_{number}" for number in count(2)))
    return next(name for name in names if name not in taken)


def _stacked(tables: list[pa.Table]) -> pa.Table:
    with suppress(pa.ArrowTypeError, pa.ArrowInvalid):
        return pa.concat_tables(tables, promote_options="permissive")
    # A column is text in one file and numbers in another.
    return pa.concat_tables(map(_all_text, tables), promote_options="default")


def _cells(part: Part, clustered: set[str], as_text: bool) -> pa.Table:
    table = part.origin.cells().rename_columns(part.names)
    if as_text or part.origin.header is None:
        return table
    columns = [
        parse_numbers(column, part.decimal).values if name in clustered else _typed(column)
        for name, column in zip(part.names, table.columns, strict=True)
    ]
    return pa.table(columns, names=part.names)


def _typed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Integers where nothing is lost by it: 007 stays text."""
    cells = pc.if_else(pc.equal(column, ""), None, column)
    with suppress(pa.ArrowInvalid):
        if (integers := cells.cast(pa.int64())).cast(pa.string()).equals(cells):
            return integers
    return column


def _all_text(table: pa.Table) -> pa.Table:
    return pa.table([_text(column) for column in table.columns], names=table.column_names)


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return column.cast(pa.string())
    cells = [None if cell is None else str(cell) for cell in column.to_pylist()]
    return pa.chunked_array([cells], pa.string())


def _inert(cells: pa.Array) -> pa.Array:
    """Put a quote before text that a spreadsheet would run."""
    formulas = pc.match_substring_regex(cells, _FORMULA)
    if not pc.any(formulas).as_py():
        return cells
    formulas = pc.and_not(formulas, pc.match_substring_regex(cells, _SIGNED))
    return pc.if_else(formulas, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def _write_header(stream: BinaryIO, table: pa.Table, header: Sequence[str], separator: str) -> None:
    names = _inert(pa.array([*header, *table.column_names[len(header) :]])).to_pylist()
    line = io.StringIO()
    csv.writer(line, delimiter=separator, lineterminator="\n").writerow(names)
    stream.write(line.getvalue().encode())


def _write_lines(stream: BinaryIO, table: pa.Table, separator: str) -> None:
    step = max(1, _BLOCK_CELLS // table.num_columns)
    for start in range(0, len(table), step):
        lines = pc.binary_join_element_wise(
            *_fields(table[start : start + step], separator), separator
        )
        stream.write("".join(f"{line}\n" for line in lines.to_pylist()).encode())


def _fields(table: pa.Table, separator: str) -> list[pa.Array]:
    """Cells as CSV, quoted only where they must be. Arrow's own writer quotes all text or none."""
    # All columns go end to end, since Arrow compiles a pattern anew for each array.
    cells = pa.concat_arrays([chunk for column in table.columns for chunk in _text(column).chunks])
    cells = _inert(cells.fill_null(""))
    special = pc.match_substring_regex(cells, f'["\r\n{separator}]')
    quoted = pc.replace_substring(cells.filter(special), '"', '""')
    cells = pc.replace_with_mask(cells, special, pc.binary_join_element_wise('"', quoted, '"', ""))
    return [cells[start : start + len(table)] for start in range(0, len(cells), len(table))]
