"""The formats that file names show, and whether an output may be written."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
DELIMITED = (".csv", ".tsv")
PARQUET = (".parquet", ".pq")
WORKBOOK = (".xlsx", ".xlsm", ".xls", ".ods")
FEATHER = (".feather", ".arrow", ".arrows", ".ipc")
JSON_LINES = (".jsonl", ".ndjson")
TABLE_FORMATS = (*DELIMITED, *PARQUET, *FEATHER, *JSON_LINES, *WORKBOOK, ".npy")
LABEL_FORMATS = (*DELIMITED, *PARQUET, *(f"{a}{b}" for a in DELIMITED for b in ARROW_CODECS))


def format_suffix(path: Path) -> str:
    """The suffix that names the format, in lower case: ".csv" for DATA.CSV.GZ."""
    compressed = path.suffix.lower() in (*ARROW_CODECS, ".xz", ".zip")
    return Path(path.stem if compressed else path.name).suffix.lower()


def check_outputs(outputs: Sequence[Path], inputs: Collection[str | int]) -> None:
    """Refuse an output that cannot be written, or would replace an input or another output.

    An input is a path or a file descriptor.
    """
    read = [os.stat(path) for path in inputs]  # noqa: PTH116
    for position, path in enumerate(outputs):
        target = path.resolve()
        check_target(path)
        replaced = [target, *target.iterdir()] if target.is_dir() else [target] * target.exists()
        if any(os.path.samestat(old.stat(), stat) for old in replaced for stat in read):
            raise ValueError(f"Cannot write to {path}: it is an input. Choose another name.")
        if target in (other.resolve() for other in outputs[:position]):
            raise ValueError(f"Cannot write two outputs to {path}. Choose another name.")


def check_target(path: Path) -> None:
    target = path.resolve()
    if target.exists() and not (target.is_file() or _holds_only_parts(target)):
        raise OSError(f"Cannot write to {path}: it is not a regular file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write to {path}: its folder does not exist.")
    if not all(os.access(part, os.W_OK) for part in (target, target.parent) if part.exists()):
        raise PermissionError(f"Cannot write to {path}: it or its folder is read-only.")


def part_name(number: int) -> str:
    """A file in the folder that a cluster's workers write."""
    return f"gpukselect-{number:06}.parquet"


def _holds_only_parts(path: Path) -> bool:
    names = sorted(part.name for part in path.iterdir()) if path.is_dir() else []
    return bool(names) and names == list(map(part_name, range(len(names))))
