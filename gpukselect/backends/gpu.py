"""Whether the GPU gives right answers."""

import os
from functools import cache
from importlib.util import find_spec

import numpy as np

from ..data.block import Block, to_host
from ..data.space import Space
from .advice import cupy_conflict, install_advice
from .cards import gpu_present, visible_cards
from .protocol import Centers


def gpu_problem(device: int | None = None) -> str:
    """Why the CuPy back end cannot run, or nothing if it passes a check with a known answer."""
    if not gpu_present() or not visible_cards():
        return "no GPU is visible: check that `nvidia-smi` runs, and CUDA_VISIBLE_DEVICES" + (
            "" if find_spec("cupy") else f"; then {install_advice()}"
        )
    if not find_spec("cupy"):
        return f"CuPy is not installed: {install_advice()}"
    try:
        _check(device, os.getpid())
    except Exception as error:  # Drivers, compilers and libraries each have errors of their own.
        failure = f"the GPU failed a small test ({type(error).__name__}: {str(error).strip()})"
        if isinstance(error, MemoryError):
            return failure
        return cupy_conflict() or f"{failure}; if a library is missing, {install_advice()}"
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
