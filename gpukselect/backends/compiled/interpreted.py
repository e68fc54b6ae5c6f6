"""The vector operations of `simd` in NumPy, so that kernels run under NUMBA_DISABLE_JIT=1.

That is for a debugger and tiny data. Here, unlike there, an index out of bounds is an error.
"""

from typing import Any

import numpy as np

from ...data.block import Array

SPAN = 8  # values in a short vector, which runs along one row
_LANES = 32


class Vector(np.ndarray):
    """A value, as a number is: `+=` makes a new one. Arithmetic keeps the type of the left side."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **_: Any) -> Any:
        return ufunc(*(np.asarray(x, inputs[0].dtype) for x in inputs)).view(Vector)


def span(array: Array, i: int, j: int) -> Vector:
    return array[i, j + np.arange(SPAN)].view(Vector)


def lanes(array: Array, i: int, j: int) -> Vector:
    return array[i, j + np.arange(_LANES)].view(Vector)


def item(array: Array, i: int, j: int) -> Any:
    return array[i, j]


def lane_count(array: Array) -> int:
    return _LANES


def filled(array: Array, number: float) -> Vector:
    return np.full(_LANES, number, array.dtype).view(Vector)


def last_span(array: Array, i: int, j: int) -> Vector:
    return np.append(array[i, j:], np.zeros(SPAN, array.dtype))[:SPAN].view(Vector)


def store(array: Array, i: int, j: int, vector: Vector) -> None:
    array[i, j : j + len(vector)] = vector


def widened(vector: Vector) -> Array:
    return vector.astype(np.float64)


def where(mask: Vector, chosen: Any, other: Vector) -> Vector:
    return np.where(mask, chosen, other).astype(other.dtype).view(Vector)


def root(vector: Vector) -> Array:
    return np.sqrt(vector)


def total(vector: Vector) -> Any:
    return np.asarray(vector).sum()


def bits(mask: Vector) -> int:
    return sum(1 << lane for lane, value in enumerate(mask.tolist()) if value)


def lowest_bit(number: int) -> int:
    return int(number & -number).bit_length() - 1


def transpose(source: Array, i: int, j: int, target: Array, p: int, q: int) -> None:
    target[p : p + SPAN, q : q + SPAN] = source[i : i + SPAN, j : j + SPAN].T


def prefetch(array: Array, i: int, j: int) -> None:
    pass
