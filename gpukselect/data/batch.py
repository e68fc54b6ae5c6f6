"""Consecutive rows of any table, from a file or from pandas, Polars, Arrow or cuDF, read alike."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..io.numerals import is_text, mostly_numbers, parse_numbers, rows_where
from ..io.sheet import Sheet, array_names, from_pandas, unique_names
from .block import Array, is_numeric, library_of, to_host
from .matrix import COPIED_CELLS
from .names import find_column

Kind: TypeAlias = Literal["number", "list", "category", "text", "date", "other"]
PROBED_ROWS = 200  # by which text is told from numbers
NO_ROWS = np.empty(0, np.intp)


class Numbers(NamedTuple):
    values: Array  # (rows,), or (rows, width) for lists; NaN where missing or unreadable
    unreadable: Array = NO_ROWS
    problem: str = ""


@dataclass(frozen=True)
class Batch:
    columns: Mapping[str, Any]  # each in its own library's kind of array
    rows: int
    matrix: Any = None  # all of them, where they are one array of numbers already
    index: Collection[str] = ()  # those that hold a pandas index
    sheet: Sheet | None = None
    first: int = 0  # in the sheet, or else in the caller's table
    percent: float = 100  # what a percentage is divided by
    parsed: dict[str, Numbers] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls, table: Any, sheet: Sheet | None = None, first: int = 0, percent: float = 100
    ) -> "Batch":
        """From a DataFrame, an Arrow table or a matrix of numbers."""
        columns: Any
        library, matrix, index = library_of(table), None, ()
        if library == "polars":
            table, library = table.to_arrow(), "pyarrow"
        if library == "pyarrow":
            names, columns = table.column_names, list(map(_chunked, table.columns))
            index = (table.schema.pandas_metadata or {}).get("index_columns", ())
        elif not hasattr(table, "columns"):
            names, columns, matrix = array_names(table.shape[1]), table.T, table
        elif library == "pandas" and _is_one_matrix(table):
            matrix = np.asarray(table)
            names, columns = list(map(str, table.columns)), matrix.T
        else:
            names = list(map(str, table.columns))
            columns = [_plain(column) for _, column in table.items()]
        if not names:
            raise ValueError("X has no columns.")
        names = names if len(set(names)) == len(names) else unique_names(names)
        named = dict(zip(names, columns, strict=True))
        return cls(named, len(table), matrix, index, sheet, first, percent)

    @property
    def source(self) -> str:
        return self.sheet.file.name if self.sheet else "X"

    def locate(self, row: int) -> str:
        if self.sheet:
            return self.sheet.locate(self.first + row)
        return f"row {self.first + row} (counting from 0)"

    def fault(self, row: int, column: str, problem: str) -> ValueError:
        return ValueError(f'{self.source}, {self.locate(row)}, column "{column}": {problem}')

    def unreadable(self, row: int, column: str, problem: str) -> ValueError:
        """A fault that quotes the start of the cell."""
        cell = self.text(column, np.array([row]))[0].as_py()[:60]
        return self.fault(row, column, f'"{cell}" {problem}')

    def find(self, name: str) -> str | None:
        """This batch's spelling of a column's name."""
        return find_column(name, self.columns)

    def with_blanks(self, names: Collection[str]) -> "Batch":
        """With the columns that a run of records happens to lack, where the format allows that."""
        if not (self.sheet and self.sheet.omits_blanks):
            return self
        lacking = {
            name: pa.chunked_array([pa.nulls(self.rows)]) for name in names if not self.find(name)
        }
        return replace(self, columns={**self.columns, **lacking})

    def kind(self, name: str) -> Kind:
        if _is_array(self.columns[name]):
            return "number" if self.columns[name].ndim == 1 else "list"
        # At random, since a fixed step can fall in time with a pattern in the rows.
        some = np.random.default_rng(0).choice(self.rows, min(self.rows, PROBED_ROWS), False)
        column = self.columns[name]
        typed = isinstance(column, pa.ChunkedArray) and not is_text(column)
        cells = column if typed else self.arrow(name, some)
        if is_text(cells):
            return "number" if mostly_numbers(cells.drop_null().to_pylist()) else "text"
        if _is_list(cells.type):
            return "list" if _holds_vectors(cells) else "other"
        if pa.types.is_dictionary(cells.type):
            return "category"
        if pa.types.is_temporal(cells.type):
            return "date"
        return "number" if _is_number(cells.type) else "other"

    def arrow(self, name: str, rows: Array | None = None) -> pa.ChunkedArray:
        """The column, or some of its rows."""
        column = self.columns[name]
        if rows is not None:
            column = column[rows] if _is_array(column) else column.take(rows)
        if isinstance(column, pa.ChunkedArray):
            return column
        if hasattr(column, "to_arrow"):
            return _chunked(column.to_arrow())
        return _chunked(from_pandas(to_host(column)))

    def text(self, name: str, rows: Array | None = None) -> pa.ChunkedArray:
        """As `arrow`, as trimmed text, with null for a blank."""
        cells = pc.utf8_trim_whitespace(self.arrow(name, rows).cast(pa.large_string()))
        return pc.if_else(pc.equal(cells, ""), None, cells)

    def numbers(self, name: str) -> Numbers:
        if _is_array(column := self.columns[name]):
            return Numbers(column)
        if name not in self.parsed:
            self.parsed[name] = self._parse(name)
        return self.parsed[name]

    def take(self, rows: Array) -> "Batch":
        """A few rows, on the host. What was read as numbers stays so."""
        if self.matrix is not None:
            matrix = np.asarray(to_host(self.matrix[rows]))
            return Batch(
                dict(zip(self.columns, matrix.T, strict=True)), len(rows), matrix, (), self.sheet
            )
        columns = {
            name: to_host(self.numbers(name).values[rows])
            if name in self.parsed or _is_array(column)
            else self.arrow(name, rows)
            for name, column in self.columns.items()
        }
        return Batch(columns, len(rows), sheet=self.sheet)

    def slimmed(self) -> "Batch":
        """Without the cells behind the columns that were read as numbers with no fault."""
        sound = {name: got.values for name, got in self.parsed.items() if not len(got.unreadable)}
        return replace(self, columns={**self.columns, **sound})

    def _parse(self, name: str) -> Numbers:
        cells = self.arrow(name)
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if _is_list(cells.type) and _is_number(cells.type.value_type):
            return self._vectors(name, cells)
        if is_text(cells):
            found = parse_numbers(cells, self.sheet.decimal if self.sheet else ".", self.percent)
            return Numbers(found.values.to_numpy(), found.unreadable, found.problem)
        if not _is_number(cells.type):
            raise ValueError(f'{self.source}: column "{name}" holds {cells.type}, not numbers.')
        return Numbers(_as_numpy(cells))

    def _vectors(self, name: str, cells: pa.ChunkedArray) -> Numbers:
        """A row with no list, or an empty one, is NaN throughout."""
        lengths = pc.list_value_length(cells)
        lengths = pc.if_else(pc.equal(lengths, 0), None, lengths)
        width = next((mode["mode"] for mode in pc.mode(lengths).to_pylist()), 0)
        for row in rows_where(pc.not_equal(lengths, width))[:1]:
            problem = f"the list has {lengths[row]} numbers where the others have {width}."
            raise self.fault(row, name, problem)
        flat = _as_numpy(pc.list_flatten(cells))
        if not lengths.null_count:
            return Numbers(flat.reshape(self.rows, width))
        values = np.full((self.rows, width), np.nan, np.result_type(flat.dtype, np.float32))
        present = lengths.is_valid().to_numpy()
        values[present] = flat.reshape(present.sum(), width)
        return Numbers(values)


def _is_array(column: Any) -> bool:
    return isinstance(column, np.ndarray) or library_of(column) == "cupy"


def _is_one_matrix(table: Any) -> bool:
    """Whether a pandas frame's numbers come as a matrix at no cost, or at less than by columns."""
    dtypes = set(table.dtypes)
    if len(dtypes) != 1 or not all(isinstance(t, np.dtype) and is_numeric(t) for t in dtypes):
        return False
    small = table.size <= COPIED_CELLS
    return small or np.shares_memory(np.asarray(table.iloc[:1]), np.asarray(table.iloc[:1, -1]))


def _plain(column: Any) -> Any:
    """A pandas or cuDF column of numbers as an array, with NaN for a blank. Others stay."""
    if hasattr(column, "sparse"):
        column = column.sparse.to_dense()
    if isinstance(getattr(column.dtype, "categories", None), pd.IntervalIndex):  # from pandas.cut
        return column.cat.rename_categories(str)
    if not is_numeric(column.dtype):
        return column
    floats = np.result_type(np.float32 if column.dtype.itemsize <= 2 else np.float64)
    if library_of(column) == "cudf":
        if column.null_count:  # cuDF will not put NaN in place of an integer's null by itself.
            own = column.dtype if column.dtype.kind == "f" else floats
            return column.astype(own).to_cupy(na_value=np.nan)
        return column.to_cupy()
    if isinstance(column.dtype, np.dtype):
        return np.asarray(column)
    return np.asarray(column.to_numpy(floats, na_value=np.nan))


def _chunked(cells: Any) -> pa.ChunkedArray:
    """In a type that Arrow's functions take."""
    cells = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
    if isinstance(cells.type, pa.BaseExtensionType) and _is_list(cells.type.storage_type):
        return pa.chunked_array([chunk.storage for chunk in cells.chunks], cells.type.storage_type)
    if pa.types.is_dictionary(cells.type) and cells.type.value_type == pa.string_view():
        return cells.cast(pa.dictionary(cells.type.index_type, pa.large_string()))
    return cells.cast(pa.large_string()) if cells.type == pa.string_view() else cells


def _as_numpy(cells: pa.ChunkedArray) -> Array:
    kind = cells.type
    if pa.types.is_decimal(kind) or (cells.null_count and not pa.types.is_floating(kind)):
        small = not pa.types.is_decimal(kind) and (pa.types.is_null(kind) or kind.bit_width <= 16)
        cells = cells.cast(pa.float32() if small else pa.float64(), safe=False)
    return np.asarray(cells.to_numpy())


def _is_number(kind: pa.DataType) -> bool:
    types = pa.types
    tests = types.is_integer, types.is_floating, types.is_boolean, types.is_decimal, types.is_null
    return any(test(kind) for test in tests)


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _holds_vectors(cells: pa.ChunkedArray) -> bool:
    """Lists of floats, or of integers if all are as long: token ids and tags are not."""
    if pa.types.is_integer(cells.type.value_type):
        return bool(pc.count_distinct(pc.list_value_length(cells)).as_py() == 1)
    return bool(pa.types.is_floating(cells.type.value_type))
