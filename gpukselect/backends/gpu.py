"""Whether there is a GPU, and whether it gives right answers."""

import ctypes
import os
import sys
from functools import cache
from importlib.util import find_spec

import numpy as np

from ..data.block import Block, to_host
from ..data.space import Space
from .protocol import Centers

INSTALL = "install gpukselect's `cuda12` or `cuda13` extra, to match what `nvidia-smi` reports"


@cache
def driver_present() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def gpu_present() -> bool:
    return driver_present() and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")


def gpu_problem(device: int | None = None) -> str:
    """Why the CuPy back end cannot run, or nothing if it passes a check with a known answer."""
    if not gpu_present():
        return "no GPU is visible: check that `nvidia-smi` runs, and CUDA_VISIBLE_DEVICES" + (
            "" if find_spec("cupy") else f"; then {INSTALL}"
        )
    if not find_spec("cupy"):
        return f"CuPy is not installed: {INSTALL}"
    try:
        _check(device, os.getpid())
    except Exception as error:  # Drivers, compilers and libraries each have errors of their own.
        return f"the GPU failed a small test ({type(error).__name__}: {str(error).strip()})"
    return ""


@cache
def _check(device: int | None, process: int) -> None:
    """A pass is remembered, for this process alone: a forked child cannot use CUDA."""
    from .cupy.gpu_backend import CupyBackend

    rows = np.array([[0, 0], [0, 2], [10, 4], [16, 4]], np.float32)
    centers = Centers.stack([np.array([[0.0, 1.0], [13.0, 4.0]])])
    with CupyBackend(1, device) as backend:
        summed, labels = backend.cluster_sums(
            Block(rows), Space.identity(2, rows.dtype), centers, True
        )
    found = [to_host(labels).tolist(), summed.totals.tolist(), summed.sums.tolist()]
    if found != [[[0, 0, 1, 1]], [[2, 2, 2], [2, 6, 18]], [[0, 2], [26, 8]]]:
        raise ArithmeticError(f"wrong answer {found}")
