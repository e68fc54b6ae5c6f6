"""Write the input's rows again, a batch at a time, with a cluster column."""

import csv
import io
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import accumulate, chain, count, islice
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from .atomic import atomic_path
from .numerals import is_text, parse_numbers
from .paths import ARROW_CODECS, PARQUET, format_suffix, part_name
from .sheet import Sheet, array_names, unique_names

_BLOCK_CELLS = 500_000
# A spreadsheet runs a cell that starts like this, unless it is just a signed number.
_FORMULA = r"^\s*[=@+-]"
_SIGNED = r"(?i)^\s*[+-]+(?:[\d\p{Z}\p{Sc}.,'%]*(?:e[+-]?\d+)?|inf|infinity|nan)\s*$"

Label = Callable[[Any, Sheet, int, int], dict[str, pa.Array]]
"""The new columns of a batch, from its cells, its sheet, and its first row there and overall."""


@dataclass(frozen=True)
class LabelledRows:
    """Each batch's labels come from the very cells that are written beside them."""

    sheets: Sequence[Sheet]
    label: Label
    spell: Callable[[str, Collection[str]], str | None]  # finds a column among others, by its name
    numeric: Sequence[str]  # the columns that were clustered as numbers
    percent: float

    def write(self, path: Path) -> int:
        """CSV, TSV or Parquet, by the suffix. Returns how many cells were changed to stay text."""
        suffix = format_suffix(path)
        with atomic_path(path) as temporary:
            if suffix in PARQUET:
                self._write_parquet(temporary, self._schema(True), self.sheets, 0)
                return 0
            with pa.output_stream(temporary, ARROW_CODECS.get(path.suffix.lower())) as stream:
                return self.print(stream, tabs=suffix == ".tsv")

    def write_parts(self, path: Path, run: Callable[[list[Any]], object]) -> None:
        """A folder with a Parquet file for each sheet. `run` does the tasks, side by side."""
        sheets, schema = [sheet for sheet in self.sheets if sheet.rows], self._schema(True)
        starts = accumulate((sheet.rows or 0 for sheet in sheets), initial=0)
        alone = LabelledRows([], self.label, self.spell, self.numeric, self.percent)
        with atomic_path(path) as folder:
            folder.mkdir()
            parts = [folder / part_name(at) for at in range(len(sheets))]
            jobs = zip(parts, sheets, starts, strict=False)
            run([partial(alone._write_parquet, part, schema, [s], at) for part, s, at in jobs])
            if not all(part.exists() for part in parts):
                raise OSError("the workers do not share that folder with this machine")

    def print(self, stream: BinaryIO, tabs: bool = False) -> int:
        """CSV, to a stream that is open."""
        first, changed = self.sheets[0], 0
        # Whoever saved semicolons has a spreadsheet that expects them.
        separator = "\t" if tabs else ";" if first.separator == ";" else ","
        for at, table in enumerate(self._tables(self._schema(False), self.sheets, 0, False)):
            if at == 0:
                changed += _write_header(stream, table, first.header or (), separator)
            changed += _write_lines(stream, table, separator)
        return changed

    def _write_parquet(
        self, path: Path, schema: pa.Schema, sheets: Sequence[Sheet], start: int
    ) -> None:
        tables = self._tables(schema, sheets, start, True)
        first = next(tables)
        with import_module("pyarrow.parquet").ParquetWriter(path, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)

    def _tables(
        self, schema: pa.Schema, sheets: Sequence[Sheet], start: int, typed: bool
    ) -> Iterator[pa.Table]:
        for sheet in sheets:
            first = 0
            for batch in sheet.batches(verbatim=True):
                added = self.label(batch, sheet, first, start)
                cells = self._cells(batch, sheet, schema.names, typed)
                columns = [
                    _cast(cells[own.name], own.type)
                    if own.name in cells
                    else pa.nulls(len(batch), own.type)
                    for own in schema
                ]
                names = [_unused(name, schema.names) for name in added]
                table = pa.table([*columns, *added.values()], names=[*schema.names, *names])
                yield table if sheet.header is None else _without_blank_rows(table, batch)
                first, start = first + len(batch), start + len(batch)
        if not sheets or not start:
            raise ValueError("The input has no rows of data.")

    def _schema(self, typed: bool) -> pa.Schema:
        """One that holds every file's columns. Typed text must be read through for its types."""
        kinds: dict[str, list[pa.DataType]] = {}
        for sheet in (sheet for sheet in self.sheets if sheet.first == 0):
            if sheet.header is not None and not typed and not sheet.file.partitions:
                batches: Iterable[Any] = [pa.table({n: [""] for n in unique_names(sheet.header)})]
            else:
                batches = islice(sheet.batches(verbatim=True), None if sheet.rows is None else 1)
            for batch in batches:
                for name, column in self._cells(batch, sheet, kinds, typed).items():
                    kinds.setdefault(name, []).append(column.type)
        return pa.schema({name: _common(types) for name, types in kinds.items()})

    def _cells(
        self, batch: Any, sheet: Sheet, known: Collection[str], typed: bool
    ) -> dict[str, Any]:
        """The batch's columns, under the spelling of those that are `known`."""
        if not isinstance(batch, pa.Table):
            native = batch.astype(batch.dtype.newbyteorder("="), copy=False)
            batch = pa.table(list(native.T), names=array_names(batch.shape[1]))
        own, cells = unique_names(batch.column_names), {}
        others, numeric = set(known) - set(own), set(self.numeric)
        for name, column in zip(own, batch.columns, strict=True):
            name = name if name in known else self.spell(name, others) or name
            if pa.types.is_dictionary(column.type) and name in sheet.file.partitions:
                column = column.cast(column.type.value_type)
            if typed and sheet.header is not None and is_text(column):
                clustered = self.spell(name, numeric)
                parsed = parse_numbers(column, sheet.decimal, self.percent) if clustered else None
                column = parsed.values if parsed else _typed(column)
            cells[name] = column
        return cells


def _without_blank_rows(table: pa.Table, cells: pa.Table) -> pa.Table:
    """The table, less the rows in which all those typed cells are empty."""
    blank = None
    for column in filter(is_text, cells.columns):
        own = pc.equal(pc.utf8_trim_whitespace(column), "")
        blank = own if blank is None else pc.and_(blank, own)
        if not pc.any(blank).as_py():
            return table
    return table.filter(pc.invert(blank))


def _unused(name: str, columns: Iterable[str]) -> str:
    taken = {own.lower() for own in columns}
    return next(n for n in chain([name], (f"{name}_{at}" for at in count(2))) if n not in taken)


def _common(types: Sequence[pa.DataType]) -> pa.DataType:
    """Text, where a column is text in one file and numbers in another."""
    with suppress(pa.ArrowTypeError, pa.ArrowInvalid):
        schemas = [pa.schema({"": kind}) for kind in set(types)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    return pa.string()


def _cast(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    return _text(column) if kind == pa.string() else column.cast(kind)


def _typed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Integers where nothing is lost by it: 007 stays text."""
    cells = pc.if_else(pc.equal(column, ""), None, column)
    with suppress(pa.ArrowInvalid):
        if (integers := cells.cast(pa.int64())).cast(pa.string()).equals(cells):
            return integers
    return column


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return column.cast(pa.string())
    cells = [None if cell is None else str(cell) for cell in column.to_pylist()]
    return pa.chunked_array([cells], pa.string())


def _inert(cells: pa.Array) -> tuple[pa.Array, int]:
    """Put a quote before text that a spreadsheet would run, and count those cells."""
    formulas = pc.match_substring_regex(cells, _FORMULA)
    if not pc.any(formulas).as_py():
        return cells, 0
    formulas = pc.and_not(formulas, pc.match_substring_regex(cells, _SIGNED))
    return pc.if_else(formulas, pc.utf8_replace_slice(cells, 0, 0, "'"), cells), formulas.true_count


def _write_header(stream: BinaryIO, table: pa.Table, header: Sequence[str], separator: str) -> int:
    names, changed = _inert(pa.array([*header, *table.column_names[len(header) :]]))
    line = io.StringIO()
    csv.writer(line, delimiter=separator, lineterminator="\n").writerow(names.to_pylist())
    stream.write(line.getvalue().encode())
    return changed


def _write_lines(stream: BinaryIO, table: pa.Table, separator: str) -> int:
    step, changed = max(1, _BLOCK_CELLS // table.num_columns), 0
    for start in range(0, len(table), step):
        fields, own = _fields(table[start : start + step], separator)
        lines = pc.binary_join_element_wise(*fields, separator)
        stream.write("".join(f"{line}\n" for line in lines.to_pylist()).encode())
        changed += own
    return changed


def _fields(table: pa.Table, separator: str) -> tuple[list[pa.Array], int]:
    """Cells as CSV, quoted only where they must be. Arrow's own writer quotes all text or none."""
    # All columns go end to end, since Arrow compiles a pattern anew for each array.
    cells = pa.concat_arrays([chunk for column in table.columns for chunk in _text(column).chunks])
    cells, changed = _inert(cells.fill_null(""))
    special = pc.match_substring_regex(cells, f'["\r\n{separator}]')
    quoted = pc.replace_substring(cells.filter(special), '"', '""')
    cells = pc.replace_with_mask(cells, special, pc.binary_join_element_wise('"', quoted, '"', ""))
    return [cells[at : at + len(table)] for at in range(0, len(cells), len(table))], changed
