"""Which files a command reads and whether it may write others, settled before the long work."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

STDIN = Path("-")
ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
DELIMITED = (".csv", ".tsv")
PARQUET = (".parquet", ".pq")
WORKBOOK = (".xlsx", ".xlsm", ".xls", ".ods")
LABEL_FORMATS = (*DELIMITED, *PARQUET, *(f"{a}{b}" for a in DELIMITED for b in ARROW_CODECS))


def display_name(path: Path) -> str:
    return "Standard input" if path == STDIN else str(path)


def format_suffix(path: Path) -> str:
    """The suffix that names the format, in lower case: ".csv" for DATA.CSV.GZ."""
    compressed = path.suffix.lower() in (*ARROW_CODECS, ".xz", ".zip")
    return Path(path.stem if compressed else path.name).suffix.lower()


def find_inputs(paths: Sequence[Path]) -> list[Path]:
    """Check that the paths exist, and replace each folder by the data files in it."""
    files = []
    for path in paths:
        if path != STDIN and not path.exists():
            raise FileNotFoundError(f"{path} does not exist.")
        files += _files_in(path) if path.is_dir() else [path]
    if len({file.resolve() for file in files}) < len(files):
        raise ValueError("The same input is named twice. Name each file once.")
    return files


def _files_in(folder: Path) -> list[Path]:
    files = [
        file
        for file in folder.rglob("*")
        if format_suffix(file) in (*DELIMITED, *PARQUET, *WORKBOOK, ".npy")
        and not any(part.startswith((".", "_", "~$")) for part in file.relative_to(folder).parts)
        and file.is_file()
    ]
    if not files:
        raise FileNotFoundError(f"{folder} holds no CSV, TSV, Parquet, Excel or .npy file.")
    # part.2 comes before part.10.
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


def check_outputs(outputs: Sequence[Path], inputs: Collection[Path]) -> None:
    """Refuse an output that cannot be written, or would replace an input or another output."""
    # Standard input may be redirected from a file, which counts as an input too.
    read = [os.fstat(0) if path == STDIN else path.stat() for path in inputs]
    for position, path in enumerate(outputs):
        target = path.resolve()
        check_target(path)
        if target.exists() and any(os.path.samestat(target.stat(), stat) for stat in read):
            raise ValueError(f"Cannot write to {path}: it is an input. Choose another name.")
        if target in (other.resolve() for other in outputs[:position]):
            raise ValueError(f"Cannot write two outputs to {path}. Choose another name.")


def check_target(path: Path) -> None:
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write to {path}: it is not a regular file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write to {path}: its folder does not exist.")
    if not all(os.access(part, os.W_OK) for part in (target, target.parent) if part.exists()):
        raise PermissionError(f"Cannot write to {path}: it or its folder is read-only.")
