"""Swap the emulation in, for one test."""

import pkgutil
import sys
from importlib import import_module

import cupy
import cupyx
import numpy as np
from cupyx.jit._interface import _JitRawKernel

import gpukselect.backends.cupy as package

from . import arrays, csr, driver, kernels


def emulate(monkeypatch):
    for found in pkgutil.iter_modules(package.__path__):
        module = import_module(f"{package.__name__}.{found.name}")
        if hasattr(module, "cupy"):
            monkeypatch.setattr(module, "cupy", arrays.Cupy())
    # Blocks of fewer threads are quicker to emulate, and make each thread's loops repeat.
    monkeypatch.setattr(package.gpu_descent, "THREADS", 64)
    monkeypatch.setattr(package.gpu_sums, "WARPS", 64)
    monkeypatch.setattr(_JitRawKernel, "__call__", kernels.launch)
    monkeypatch.setitem(sys.modules, "cupy", arrays.Cupy())  # for imports inside functions
    monkeypatch.setitem(sys.modules, "cupy.cublas", arrays)
    monkeypatch.setitem(sys.modules, "cupyx.scipy.sparse", csr)
    monkeypatch.setattr(cupy._core, "_full_mask", lambda: 0xFFFFFFFF)
    monkeypatch.setattr(cupy._core, "_get_warpsize", lambda: 32)
    monkeypatch.setattr(cupyx, "empty_pinned", np.empty)
    driver.install(monkeypatch, [driver.H100])
