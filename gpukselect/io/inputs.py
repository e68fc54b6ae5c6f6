"""Which files a path, a pattern, a folder or a URL stands for, and whether they have changed."""

import glob
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow.fs import FileSelector, FileSystem, FileType, LocalFileSystem

from ..messages.words import listed
from .paths import TABLE_FORMATS, format_suffix

STDIN = "-"
MAGIC = {b"PAR1\x15": ".parquet", b"ARROW1\0\0": ".feather", b"\x93NUMPY": ".npy"}


@dataclass(frozen=True)
class File:
    name: str  # as messages show it
    path: str = ""
    filesystem: Any = None
    content: bytes | None = field(default=None, repr=False)  # of a pipe, which is read only once
    listed: bool = True  # False for a file of an Arrow dataset, whose schema says what it holds
    stamp: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "stamp", self._stamp())

    @property
    def local(self) -> bool:
        return isinstance(self.filesystem, LocalFileSystem)

    @property
    def partitions(self) -> dict[str, str]:
        parts = (part.partition("=") for part in PurePosixPath(self.path).parent.parts)
        return {key: unquote(value) for key, equals, value in parts if equals}

    def open(self) -> pa.NativeFile:
        if self.content is not None:
            return pa.BufferReader(self.content)
        return self.filesystem.open_input_file(self.path)

    def format(self) -> str:
        """The name's suffix if that is a table's, or else the one that the first bytes show."""
        if (suffix := format_suffix(Path(self.path))) in TABLE_FORMATS:
            return suffix
        with self.open() as stream:
            start = stream.read(8)
        return next((own for magic, own in MAGIC.items() if start.startswith(magic)), suffix)

    def check(self) -> None:
        if self._stamp() != self.stamp:
            raise ValueError(
                f"{self.name} has changed since it was first read, so its rows may not be the "
                "same. Run again on files that nothing is writing to."
            )

    def _stamp(self) -> tuple[int, ...]:
        if self.filesystem is None:
            return ()
        info = self.filesystem.get_file_info(self.path)
        inode = Path(self.path).stat().st_ino if self.local and info.is_file else 0
        return info.size, info.mtime_ns, inode


def find_files(paths: Sequence[str | os.PathLike[str]]) -> tuple[list[File], list[str]]:
    """The files in order, and a note for each folder of which some were passed over.

    A Delta Lake table stays one entry: its folder.
    """
    files, notes = [], []
    for name in (match for path in paths for match in _matches(os.fspath(path))):
        file = _file(name)
        if file.content is not None or not _is_folder(file, "") or is_delta(file):
            files.append(file)
            continue
        inside = [(other, _is_table(other)) for other in _files_in(file)]
        tables = [other for other, is_table in inside if is_table]
        if not tables:
            raise FileNotFoundError(
                f"{file.name} holds no CSV, TSV, Parquet, Feather, JSON Lines, Excel or .npy file."
            )
        if others := [other.name for other, is_table in inside if not is_table]:
            notes.append(f"Did not read {listed(others)}. To read such a file, name it.")
        files += tables
    if len({os.path.realpath(file.path) for file in files}) < len(files):
        raise ValueError("The same input is named twice. Name each file once.")
    return files, notes


def is_delta(file: File) -> bool:
    return file.filesystem is not None and _is_folder(file, "/_delta_log")


def _matches(path: str) -> list[str]:
    """Python and Windows leave a pattern such as *.csv to us."""
    if path == STDIN or "://" in path or Path(path).exists():
        return [path]
    if not (found := glob.glob(os.path.expanduser(path), recursive=True)):  # noqa: PTH111, PTH207
        raise FileNotFoundError(f"{path} does not exist.")
    return sorted(found, key=_natural)


def _file(name: str) -> File:
    if name == STDIN:
        return File("Standard input", content=sys.stdin.buffer.read())
    if "://" not in name:
        path = Path(name).absolute()
        if not (path.is_file() or path.is_dir()):
            return File(name, path.as_posix(), content=path.read_bytes())
        return File(name, path.as_posix(), LocalFileSystem())
    shown = re.sub(r"(?<=://).*@|\?.*", "", name)  # Either part may hold a secret.
    if not name.startswith(("s3://", "gs://", "gcs://", "file://")):
        raise ValueError(f"Cannot read {shown}: only s3:// and gs:// are supported. Download it.")
    try:
        filesystem, inner = FileSystem.from_uri(name)
        file = File(shown, inner, filesystem)
    except (OSError, pa.ArrowException) as error:
        raise OSError(f"Cannot read {shown}: {str(error).replace(name, shown)}") from None
    if filesystem.get_file_info(inner).type == FileType.NotFound:
        raise FileNotFoundError(f"{shown} does not exist.")
    return file


def _is_folder(file: File, inside: str) -> bool:
    if inside and not _is_folder(file, ""):
        return False
    return bool(file.filesystem.get_file_info(file.path + inside).type == FileType.Directory)


def _files_in(folder: File) -> list[File]:
    """All but the hidden ones, and those that tools keep for themselves, such as _SUCCESS."""
    infos = folder.filesystem.get_file_info(FileSelector(folder.path, recursive=True))
    inside = {
        info.path[len(folder.path) :].lstrip("/"): info.path for info in infos if info.is_file
    }
    if logs := [name for name in inside if "/_delta_log/" in name]:
        table = logs[0].partition("/_delta_log/")[0]
        raise ValueError(f"{folder.name} holds the Delta Lake table {table}. Name that folder.")
    return [
        File(f"{folder.name.rstrip('/')}/{name}", inside[name], folder.filesystem)
        for name in sorted(inside, key=_natural)
        if not any(part.startswith((".", "_", "~$")) for part in name.split("/"))
    ]


def _is_table(file: File) -> bool:
    return file.format() in TABLE_FORMATS


def _natural(name: str) -> str:
    """A key by which part.2 comes before part.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
