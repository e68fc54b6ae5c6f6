"""The Numba decorators: serial, GIL-free and cached on disk where that is possible."""

import sys
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event

# Reordered sums and fused multiply-adds let loops vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}
_UNWRAPPED: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_INLINED: dict[str, Any] = {"forceinline": True, "_nrt": False}


@cache
def _stamp() -> int:
    """A checksum of the files whose functions are compiled into other files' kernels."""
    package = Path(__file__).parents[1]
    shared = "compiled/*.py", "backends/formulas.py", "backends/numpy/*.py", "decision/*.py"
    files = (file for pattern in shared for file in sorted(package.glob(pattern)))
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


def kernel(function: Callable[..., Any]) -> Any:
    # Numba's cache notices edits to the kernel's own file only, but it goes by this name.
    function.__qualname__ += f"_{_stamp():x}"
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writable.
        return numba.njit(**_OPTIONS)(function)


def inner(function: Callable[..., Any]) -> Any:
    """A function that only kernels call: it needs no Python wrapper, so it compiles faster."""
    return numba.njit(**_OPTIONS, **_UNWRAPPED)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """As `inner`, for a hot function that makes no array, and so need count no references."""
    return numba.njit(**_OPTIONS, **_UNWRAPPED, **_INLINED)(function)


class _Announcer(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("gpukselect.")
        if ours and not _Announcer.said:
            _Announcer.said = True
            print("Compiling for this machine. Later runs skip this.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


def announcing() -> AbstractContextManager[None]:
    """Say once why the work is slow, if a kernel is not in the cache."""
    return event.install_listener("numba:compile", _Announcer())
