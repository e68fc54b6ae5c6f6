"""The Numba decorators: serial, GIL-free and cached on disk where that is possible."""

import inspect
import zlib
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

INTERPRETED = bool(vars(numba.config)["DISABLE_JIT"])

# Reordered sums and fused multiply-adds let loops vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,  # No C code calls a kernel, and a wrapper takes time to compile.
}

_BACKENDS = Path(__file__).parents[1]
# The files whose functions and constants are compiled into other files' kernels.
_SHARED = "compiled/*.py", "formulas.py", "numpy/*.py"


@cache
def _shared_checksum() -> int:
    files = (file for pattern in _SHARED for file in sorted(_BACKENDS.glob(pattern)))
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


def kernel(function: Callable[..., Any]) -> Any:
    """A function that Python calls, compiled on first use. Kernels share code through `inner`."""
    if INTERPRETED:  # Compiled code is silent about infinities and integers that wrap.
        return np.errstate(all="ignore")(function)

    @wraps(function)
    def run(*arguments: Any) -> Any:
        try:
            return compiled(*arguments)
        except OSError:  # A full disk. The code is compiled, though not saved, and has not run.
            return compiled(*arguments)

    # Numba's cache notices edits to the kernel's own file only, but it goes by this name.
    source = Path(inspect.getfile(function)).read_bytes()
    function.__qualname__ += f"_{zlib.crc32(source, _shared_checksum()):x}"
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writable.
        compiled = numba.njit(**_OPTIONS)(function)
    return run


def inner(function: Callable[..., Any]) -> Any:
    """A function that is compiled into the kernels that call it. Elsewhere it is plain Python."""
    return register_jitable(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """As `inner`, for a hot function that makes no array, and so need count no references."""
    return register_jitable(**_OPTIONS, forceinline=True, _nrt=False)(function)
