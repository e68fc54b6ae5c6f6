"""Formulas and rounding limits that every back end's kernels share."""

from functools import cache

import numpy as np

from ..data.block import Array

SAME_POINT = 1e-24
"""A squared distance under this share of a row's squared length is the rounding of a mean."""


def priority(position: Array, seed: np.uint64, importance: Array) -> Array:
    """importance / uniform, as in priority sampling (Duffield, Lund and Thorup, 2007).

    The uniform number is SplitMix64 of the row's position, so it does not depend on how the
    rows are cut into blocks. Takes uint64 scalars or arrays.
    """
    bits = (position + seed) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return importance * 2.0**53 / ((bits >> np.uint64(11)) + 1.0)


@cache
def tie_margin(dtype: np.dtype, columns: int) -> np.floating:
    """Two dot-product distances closer than this share of their terms may be in either order."""
    return dtype.type(np.finfo(dtype).eps * (10 + columns**0.5))


def cancellation(dtype: np.dtype) -> np.floating:
    """A dot-product distance under this share of its terms is measured again, directly."""
    return dtype.type(2.0**-10 if dtype == np.float32 else 2.0**-22)
