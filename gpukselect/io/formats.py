"""Open the user's files, each in its format. Those that keep their own types are read here."""

import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .delimited import open_delimited, open_stream
from .inputs import File, find_files, is_delta
from .paths import FEATHER, JSON_LINES, PARQUET, WORKBOOK
from .sheet import BATCH_BYTES, DAMAGE, Format, Sheet, from_pandas, unreadable

SPLIT_BYTES = 2**27  # in one run of a file's rows
RECORDS = re.compile(rb"[^\n]*}\s*\n{")  # one to a line
READ_BUFFER = 2**18  # per column: without one, Arrow reads a row group whole


@dataclass(frozen=True)
class Files:
    """Sheets that are read, in order, as one table."""

    sheets: Sequence[Sheet]
    notes: Sequence[str] = ()  # what was passed over or assumed
    weights: str | None = None  # the column that weights the rows

    @classmethod
    def of(cls, files: Sequence[File], form: Format, notes: Sequence[str] = ()) -> "Files":
        sheets = [sheet for file in files for sheet in _open(file, form)]
        named = len(files) > 1
        own = [f"{s.file.name}: {note}" if named else note for s in sheets for note in s.notes]
        return cls([run for sheet in sheets for run in sheet.split()], [*notes, *own])


def as_files(X: Any) -> Files | None:
    """From a path or URL, a list of them, or an Arrow dataset. None for anything else."""
    if isinstance(X, Files):
        return X
    datasets = sys.modules.get("pyarrow.dataset")
    if datasets and isinstance(X, datasets.Dataset):
        return Files(_dataset_sheets(X, "X"))
    paths = X if isinstance(X, list | tuple) else [X]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        return None
    files, notes = find_files(paths)
    return Files.of(files, Format(), notes)


def _open(file: File, form: Format) -> list[Sheet]:
    try:
        if is_delta(file):
            return _dataset_sheets(_delta(file), file.name)
        suffix = file.format()
        if suffix in PARQUET:
            return [ParquetSheet.of(file)]
        if suffix == ".npy":
            return [ArraySheet(file=file, rows=len(_array(file)))]
        if suffix in FEATHER:
            return [FeatherSheet(file=file)]
        if suffix in (*JSON_LINES, ".json"):
            return [JsonSheet(file=file, omits_blanks=True)]
        if suffix in WORKBOOK:
            from .workbook import open_workbook

            return [open_workbook(file, form)]
        return [open_delimited(file, form)]
    except (*DAMAGE, UnicodeError) as error:
        raise unreadable(file, error) from error


@dataclass(frozen=True, kw_only=True)
class ParquetSheet(Sheet):
    groups: range
    sizes: Sequence[tuple[int, int]]  # each row group's rows, and roughly its decoded bytes

    @classmethod
    def of(cls, file: File) -> "ParquetSheet":
        with file.open() as stream:
            metadata = import_module("pyarrow.parquet").read_metadata(stream)
        sizes = []
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            # The size that the file records is after dictionary encoding.
            values = sum(group.column(at).num_values for at in range(group.num_columns))
            sizes.append((group.num_rows, max(group.total_byte_size, 4 * values)))
        return cls(file=file, rows=metadata.num_rows, groups=range(len(sizes)), sizes=sizes)

    def split(self) -> list[Sheet]:
        """Consecutive row groups, joined while they are small."""
        runs: list[Sheet] = []
        start = first = rows = size = 0
        for end, (own_rows, own_size) in enumerate(self.sizes, 1):
            rows, size = rows + own_rows, size + own_size
            if 2 * size >= SPLIT_BYTES or end == len(self.sizes):
                groups, sizes = range(start, end), self.sizes[start:end]
                runs.append(replace(self, rows=rows, first=first, groups=groups, sizes=sizes))
                start, first, rows, size = end, first + rows, 0, 0
        return runs or [self]

    def _read(self, columns: Sequence[str] | None, verbatim: bool) -> Iterator[pa.Table]:
        if not self.rows:
            return
        step = max(1, BATCH_BYTES * self.rows // sum(size for _, size in self.sizes))
        with self.file.open() as stream:
            options = {"buffer_size": READ_BUFFER, "pre_buffer": False}
            file = import_module("pyarrow.parquet").ParquetFile(stream, **options)
            spelt_alike = columns is not None and set(columns) <= set(file.schema_arrow.names)
            for batch in file.iter_batches(step, self.groups, columns if spelt_alike else None):
                yield pa.Table.from_batches([batch])


@dataclass(frozen=True, kw_only=True)
class ArraySheet(Sheet):
    rows: int

    def split(self) -> list[Sheet]:
        step = max(1, SPLIT_BYTES // _array(self.file)[0].nbytes)
        starts = range(0, self.rows, step)
        return [replace(self, first=at, rows=min(step, self.rows - at)) for at in starts]

    def _read(self, columns: Sequence[str] | None, verbatim: bool) -> Iterator[Any]:
        array = _array(self.file)[self.first : self.first + self.rows]
        step = max(1, BATCH_BYTES // array[0].nbytes)
        return (array[at : at + step] for at in range(0, self.rows, step))


def _array(file: File) -> Any:
    """(rows, columns), mapped into memory if the file is on this machine."""
    try:
        if file.local:
            array = np.asarray(np.lib.format.open_memmap(file.path, mode="r"))
        else:
            array = np.load(file.open(), allow_pickle=False)
    except ValueError as error:
        raise OSError(error) from error
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or array.size == 0:
        raise ValueError(
            f"{file.name} holds {array.dtype} values of shape {array.shape}. "
            "Save numbers of shape (rows, columns)."
        )
    return array.reshape(len(array), -1)


class FeatherSheet(Sheet):
    def _read(self, columns: Sequence[str] | None, verbatim: bool) -> Iterator[pa.Table]:
        with self.file.open() as stream:
            # The stream form, as Hugging Face's datasets keep it, lacks the file's first bytes.
            if stream.read(6) != b"ARROW1":
                stream.seek(0)
                yield from _joined(pa.ipc.open_stream(stream))
                return
            file = pa.ipc.open_file(stream)
            yield from _joined(map(file.get_batch, range(file.num_record_batches)))


class JsonSheet(Sheet):
    def _read(self, columns: Sequence[str] | None, verbatim: bool) -> Iterator[pa.Table]:
        with open_stream(self.file) as stream:
            text = stream.read(BATCH_BYTES) + stream.readline()
            if Path(self.file.path).suffix.lower() == ".json" and not RECORDS.match(text):
                yield _from_json(text + stream.read(), lines=False)
                return
            while text:
                try:
                    yield import_module("pyarrow.json").read_json(pa.BufferReader(text))
                except pa.ArrowInvalid:  # Arrow takes no column of both numbers and text.
                    yield _from_json(text, lines=True)
                text = stream.read(BATCH_BYTES) + stream.readline()


def _from_json(text: bytes, lines: bool) -> pa.Table:
    try:
        frame = pd.read_json(io.BytesIO(text), dtype=False, precise_float=True, lines=lines)
    except ValueError as error:
        raise OSError(f"it is no list of records ({error})") from error
    return pa.table({str(name): from_pandas(column) for name, column in frame.items()})


@dataclass(frozen=True, kw_only=True)
class DatasetSheet(Sheet):
    source: Any  # an Arrow dataset, or one of its fragments
    options: dict[str, Any]

    def _read(self, columns: Sequence[str] | None, verbatim: bool) -> Iterator[pa.Table]:
        return _joined(self.source.to_batches(batch_readahead=1, **self.options))


def _dataset_sheets(dataset: Any, name: str) -> list[Sheet]:
    try:
        fragments = list(dataset.get_fragments())
    except ValueError:  # It is filtered, and can only be read as a whole.
        return [DatasetSheet(file=File(name), source=dataset, options={})]
    return [
        DatasetSheet(
            file=File(part.path, part.path, part.filesystem, listed=False)
            if hasattr(part, "path")
            else File(name),
            source=part,
            rows=part.count_rows(),
            options={"schema": dataset.schema},
        )
        for part in fragments
    ]


def _delta(folder: File) -> Any:
    """Its current rows. The folder also holds files of rows that were deleted."""
    try:
        import deltalake
    except ImportError:
        raise ValueError(
            f"{folder.name} is a Delta Lake table. Install gpukselect's `delta` extra to read it."
        ) from None
    try:
        return deltalake.DeltaTable(
            folder.path if folder.local else folder.name
        ).to_pyarrow_dataset()
    except deltalake.exceptions.DeltaError as error:
        raise ValueError(f"Cannot read the Delta Lake table {folder.name}: {error}") from error


def _joined(batches: Any) -> Iterator[pa.Table]:
    """Small batches as larger ones, since each costs a round of Python."""
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        size += batch.get_total_buffer_size()
        if size >= BATCH_BYTES:
            yield pa.Table.from_batches(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)
