"""Build the C++ that cupyx.jit generates with g++, and launch it on the CPU."""

import ctypes
import hashlib
import os
import re
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path

import numpy as np
from cupy._core import core
from cupy.cuda import compiler
from cupyx.jit import _compile, _cuda_typerules, _cuda_types

from .arrays import DeviceArray

SHIM = Path(__file__).with_name("shim.h")
BUILDS = Path(__file__).parents[2] / ".pytest_cache" / "kernels"

_MODULE = compiler.function.Module
launched = set()  # every (kernel, argument types) that has run
_one_at_a_time = threading.Lock()


class KernelFault(Exception):
    pass


@cache
def transpile(kernel, types):
    attributes = ['extern "C"', "__global__"]
    return _compile.transpile(kernel._func, attributes, kernel._mode, types, _cuda_types.void)


def tamper(code):
    """Tests replace this to plant faults."""
    return code


@cache
def build(code, name, types):
    code = code.replace('#include "cupy/float16.cuh"', "")
    code = re.sub(
        r"(?:extern)?\s*(?:__align__\(\d+\))?\s*__shared__ (\w+) _smem(\d+)\[(\d*)\]",
        lambda m: f"auto _smem{m[2]} = shared<{m[1]}, {m[2]}>({m[3] or -1})",
        code,
    )
    code = re.sub(r"\b(int|float|double)\* ", r"Pointer<\1> ", code)
    arguments = ", ".join(f"*({kind}*)arguments[{at}]" for at, kind in enumerate(types))
    source = f"""{SHIM.read_text()}{code}
        static void** arguments;
        extern "C" const char* run(void** given, const long* shape) {{
            arguments = given;
            return launch([] {{ {name}({arguments}); }}, shape);
        }}"""
    path = BUILDS / f"{hashlib.sha256(source.encode()).hexdigest()[:20]}.so"
    if not path.exists():
        BUILDS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILDS) as folder:
            flags = "-std=c++17 -O1 -w -shared -fPIC -U_FORTIFY_SOURCE -fno-gnu-unique -x c++ -"
            command = ["g++", *flags.split(), "-o", f"{folder}/kernel.so"]
            done = subprocess.run(command, input=source, text=True, capture_output=True)
            assert done.returncode == 0, done.stderr
            Path(folder, "kernel.so").replace(path)
    run = ctypes.CDLL(os.fspath(path)).run
    run.restype = ctypes.c_char_p
    return run


def launch(kernel, grid, block, args, shared_mem=0, stream=None):
    if not (0 < grid[0] < 2**31 and all(0 < size < 2**16 for size in grid[1:])):
        raise KernelFault(f"invalid grid {grid}")
    types, values = zip(*(_argument(kernel, value) for value in args), strict=True)
    shape = np.array([*(*grid, 1, 1)[:3], block[0], shared_mem])
    pointers = np.array([value.ctypes.data for value in values], np.uintp)
    with _one_at_a_time:
        result = transpile(kernel, types)
        launched.add((kernel, types))
        run = build(tamper(result.code), result.func_name, types)
        if fault := run(pointers.ctypes, shape.ctypes):
            raise KernelFault(f"{result.func_name}: {fault.decode()}")


def _argument(kernel, value):
    if isinstance(value, DeviceArray):
        host = value.host
        layout = [host.ctypes.data, *(*host.shape, 0, 0)[:3], *(*host.strides, 0, 0)[:3]]
        kind = _cuda_types.CArray(host.dtype, host.ndim, host.flags.c_contiguous, True)
        return kind, np.array(layout)
    if not np.isscalar(value):
        raise TypeError(f"{type(value)} is not supported for RawKernel")
    kind = _cuda_typerules.get_ctype_from_scalar(kernel._mode, value)
    return kind, np.array(value, kind.dtype)


def compile_for(kernel, types, arch, monkeypatch):
    """The binary that NVRTC makes for a real GPU, through CuPy's own launch path."""
    binaries = []

    class Module(_MODULE):
        def load(self, binary):
            binaries.append(binary)

    monkeypatch.setenv("CUPY_CACHE_IN_MEMORY", "1")
    monkeypatch.setattr(compiler, "_get_arch", lambda: arch)
    monkeypatch.setattr(
        compiler, "_get_arch_for_options_for_nvrtc", lambda _=None: (f"-arch=sm_{arch}", "cubin")
    )
    monkeypatch.setattr(compiler.function, "Module", Module)
    result = transpile(kernel, types)
    core.compile_with_cache(result.code, result.options, backend=result.backend)
    return binaries[0]
