"""Tell where the caller's rows are, without importing the libraries that they may come from."""

import mmap
import os
import sys
from typing import Any

import numpy as np

from .stored import Stored


def is_stored(X: Any) -> bool:
    """A path, a list of paths, an Arrow dataset, or files that were catalogued already."""
    if isinstance(X, list | tuple):
        return len(X) > 0 and all(isinstance(path, str | os.PathLike) for path in X)
    datasets = sys.modules.get("pyarrow.dataset")
    return isinstance(X, (str, os.PathLike, Stored, datasets.Dataset if datasets else ()))


def is_mapped(values: object) -> bool:
    """An array whose memory is a mapped file."""
    while isinstance(values, np.ndarray):
        values = values.base
    return isinstance(values, mmap.mmap)


def stand_in(shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    """An array that takes no memory, to choose a back end for rows that are elsewhere."""
    return np.broadcast_to(np.zeros((), dtype), shape)
