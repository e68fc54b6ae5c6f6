"""The one Numba decorator: serial, GIL-free and cached on disk where that is possible."""

from collections.abc import Callable
from typing import Any

import numba

# Reordered sums and fused multiply-adds let loops vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}
_UNWRAPPED: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writable.
        return numba.njit(**_OPTIONS)(function)


def inner(function: Callable[..., Any]) -> Any:
    """A function that only kernels call: it needs no Python wrapper, so it compiles faster."""
    return numba.njit(**_OPTIONS, **_UNWRAPPED)(function)
