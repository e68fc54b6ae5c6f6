"""A run of consecutive rows, the unit that back ends work on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
"""A NumPy array, or a CuPy array, which has the same interface and publishes no types."""


@dataclass(frozen=True)
class Block:
    """Rows of any numeric type and layout, on the host or a device. They are never written to."""

    values: Array  # (rows, columns)
    weights: Array | None = None  # (rows,) float64
    labels: Array | None = None  # (labelings, rows), each numbered from 0
    start: int = 0  # the first row's position in the whole data

    def __len__(self) -> int:
        return len(self.values)

    def weighted(self, weights: Array | None) -> "Block":
        """With each row's weight multiplied by another."""
        if weights is not None and self.weights is not None:
            weights = to_host(weights) * to_host(self.weights)
        return self if weights is None else Block(self.values, weights, self.labels, self.start)

    def tiles(self, size: int) -> Iterator[tuple[slice, "Block"]]:
        """Views of at most `size` rows, each with its place in this block."""
        for first in range(0, len(self), size):
            rows = slice(first, min(first + size, len(self)))
            yield rows, self.cut(rows)

    def cut(self, rows: slice) -> "Block":
        return Block(
            self.values[rows],
            None if self.weights is None else self.weights[rows],
            None if self.labels is None else self.labels[:, rows],
            self.start + rows.start,
        )


def label_dtype(clusters: int) -> np.dtype:
    return np.dtype(np.uint8 if clusters <= 256 else np.int32)


def on_device(array: object) -> bool:
    return not isinstance(array, type) and hasattr(array, "__cuda_array_interface__")


def device_of(array: Any) -> int | None:
    """The number of the GPU that holds the array, or None on the host."""
    return array.device.id if on_device(array) else None


def to_host(array: Any) -> Any:
    """A device array as a NumPy one. Anything else, None too, comes back as it is."""
    return array.get() if on_device(array) else array


def library_of(X: Any) -> str:
    """The package that defines X's type, or the one that a subclass extends."""
    return _library(X.__class__)


@lru_cache
def _library(kind: type) -> str:
    packages = [base.__module__.partition(".")[0] for base in kind.__mro__]
    known = ("cudf", "pandas", "polars", "pyarrow", "torch")
    return next((name for name in packages if name in known), packages[0])


def array_module(array: object) -> Any:
    """NumPy, or CuPy for an array on a GPU."""
    return import_module("cupy") if on_device(array) else np


def is_numeric(dtype: Any) -> bool:
    return getattr(dtype, "kind", "O") in "biuf"
