"""What every file format is read as: a stream of Arrow batches."""

import csv
import lzma
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import pyarrow as pa

from .inputs import File

T = TypeVar("T")
BATCH_BYTES = 2**24
DAMAGE = (OSError, EOFError, csv.Error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


@dataclass(frozen=True)
class Format:
    """How the files were saved. `None` is worked out from each file."""

    separator: str | None = None
    decimal: str | None = None
    header: int | None = None  # The line of the column names, from 1; 0 if there are none.
    encoding: str | None = None
    sheet: str | None = None


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """A file's rows, or a run of them. It is small to send, and reads itself where it arrives."""

    file: File
    rows: int | None = None  # if the file states it
    first: int = 0  # in the file
    header: tuple[str, ...] | None = None  # the names as typed, in a CSV file or a workbook
    separator: str = ","
    decimal: str | None = "."  # None: the file does not show whether 1,234 is above a thousand.
    notes: tuple[str, ...] = ()
    omits_blanks: bool = False  # whether a record may leave out the columns that it has no value in

    def batches(
        self, columns: Sequence[str] | None = None, verbatim: bool = False
    ) -> Iterator[Any]:
        """Arrow tables with at least those columns, or a .npy file's own matrices.

        Numbers may still be text. With `verbatim`, cells that were typed are all text, as typed.
        """
        self.file.check()
        try:
            for batch in read_ahead(self._read(columns, verbatim)):
                if len(batch):
                    yield _with_folder_columns(batch, self.file)
        except (*DAMAGE, ValueError) as error:
            self.file.check()
            raise unreadable(self.file, error) from error
        self.file.check()

    def split(self) -> list["Sheet"]:
        """Runs of the rows that can be read side by side."""
        return [self]

    def locate(self, row: int) -> str:
        return f"row {self.first + row + 1}"

    def _read(self, columns: Sequence[str] | None, verbatim: bool) -> Iterator[Any]:
        raise NotImplementedError


def read_ahead(items: Iterator[T]) -> Iterator[T]:
    """The next item is made on another thread while this one is in use."""
    with ThreadPoolExecutor(1, "gpukselect-read") as pool:
        coming: Future[list[T]] = pool.submit(list, islice(items, 1))
        while ready := coming.result():
            coming = pool.submit(list, islice(items, 1))
            yield ready.pop()


def unreadable(file: File, error: Exception) -> Exception:
    """A library's failure in the user's terms. Our own refusals name the file already."""
    if isinstance(error, UnicodeError):
        return ValueError(
            f"{file.name} is not text in the encoding expected ({error}). "
            "Save it as UTF-8, or name its encoding, such as --encoding cp1252."
        )
    return ValueError(f"Cannot read {file.name}: {error}" if isinstance(error, DAMAGE) else error)


def unique_names(names: Iterable[str]) -> list[str]:
    """Trim the names, number the blank ones by position and tell repeats apart."""
    found: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        name = " ".join(name.split()) or f"unnamed {position}"
        while name in found:
            name = f"{name} ({position})"
        found[name] = None
    return list(found)


def from_pandas(column: Any) -> Any:
    """In Arrow's own type, or as text if it holds Python objects of several types."""
    try:
        return pa.array(column, from_pandas=True)
    except pa.ArrowException:
        return pa.array(column.map(str, na_action="ignore"), from_pandas=True)


def array_names(width: int) -> list[str]:
    return [f"column {at + 1}" for at in range(width)]


def _with_folder_columns(batch: Any, file: File) -> Any:
    """A partitioned data set keeps some columns in folder names, as in year=2024: categories."""
    for key, value in file.partitions.items() if isinstance(batch, pa.Table) else ():
        if key in batch.column_names and not file.listed:
            batch = batch.set_column(
                batch.column_names.index(key), key, batch[key].dictionary_encode()
            )
        elif key not in batch.column_names and file.listed:
            batch = batch.append_column(key, pa.repeat(value, len(batch)).dictionary_encode())
    return batch
