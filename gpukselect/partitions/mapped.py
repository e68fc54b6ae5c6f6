"""Arrays whose memory is a file, which may change after the fit."""

import mmap
import zlib
from pathlib import Path
from typing import Any

import numpy as np

CHECKED_ROWS = 4096


def is_mapped(values: object) -> bool:
    while isinstance(values, np.ndarray):
        values = values.base
    return isinstance(values, mmap.mmap)


def fingerprint(values: Any) -> tuple[int, int]:
    """When the file was last written, and a checksum of rows from all through it."""
    path = Path(getattr(values, "filename", None) or "")
    written = path.stat().st_mtime_ns if path.is_file() else 0
    step = max(len(values) // CHECKED_ROWS, values[:1].nbytes * len(values) // 2**24, 1)
    return written, zlib.crc32(values[::step].tobytes())
