"""The Numba decorators: serial, GIL-free and cached on disk where that is possible."""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

# Reordered sums and fused multiply-adds let loops vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}
_UNWRAPPED: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_INLINED: dict[str, Any] = {"forceinline": True, "_nrt": False}

_BACKENDS = Path(__file__).parents[1]
# The files whose functions and constants are compiled into other files' kernels.
_SHARED = "compiled/*.py", "formulas.py", "numpy/*.py"


@cache
def _shared_checksum() -> int:
    files = (file for pattern in _SHARED for file in sorted(_BACKENDS.glob(pattern)))
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


def kernel(function: Callable[..., Any]) -> Any:
    # Numba's cache notices edits to the kernel's own file only, but it goes by this name.
    source = Path(inspect.getfile(function)).read_bytes()
    function.__qualname__ += f"_{zlib.crc32(source, _shared_checksum()):x}"
    try:
        compiled: Any = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writable.
        return numba.njit(**_OPTIONS)(function)
    compiled._cache.save_overload = partial(_if_room, compiled._cache.save_overload)
    compiled.compile = partial(_in_a_large_frame, compiled.compile)
    return compiled


def _in_a_large_frame(function: Callable[..., Any], *arguments: Any) -> Any:
    """CPython maps a 16 kB chunk of stack whenever a call crosses the end of the last one.

    The compiler's recursion can do that 400,000 times. This frame just overflows half a megabyte,
    so it gets a whole one, and the compiler runs in the rest.
    """
    return function(*arguments)


_in_a_large_frame.__code__ = _in_a_large_frame.__code__.replace(co_stacksize=2**16)


def _if_room(save: Callable[..., None], *arguments: Any) -> None:
    """A full disk costs the next run its head start, and this run nothing."""
    with suppress(OSError):
        save(*arguments)


def inner(function: Callable[..., Any]) -> Any:
    """A function that is compiled into the kernels that call it. Elsewhere it is plain Python."""
    return register_jitable(**_OPTIONS, **_UNWRAPPED)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """As `inner`, for a hot function that makes no array, and so need count no references."""
    return register_jitable(**_OPTIONS, **_UNWRAPPED, **_INLINED)(function)
