"""Define kernels, size their grids, and multiply matrices."""

import warnings
from collections.abc import Callable
from typing import Any

import cupy
from cupyx import jit

from ...data.block import Array

WARP = 32
THREADS = 256  # per block, unless a kernel says otherwise


def rawkernel(device: bool = False) -> Callable[[Callable[..., Any]], Any]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # CuPy calls its JIT experimental.
        return jit.rawkernel(device=device)


@rawkernel(device=True)
def group_sum(value: Any, lanes: int) -> Any:
    """The sum over each aligned group of `lanes` threads. The whole warp must call it."""
    reach = lanes >> 1
    while reach > 0:
        value += jit.shfl_xor_sync(0xFFFFFFFF, value, reach)
        reach >>= 1
    return value


def blocks(count: int, size: int) -> int:
    return -(-count // size)


def lanes_for(columns: int) -> int:
    """The threads of a warp that share one row: the least power of two that covers it."""
    return min(WARP, 1 << (columns - 1).bit_length())


def product(left: Array, right: Array) -> Array:
    """Straight to cuBLAS, since `matmul` rounds its input to TF32 when CUPY_TF32 is set."""
    from cupy.cublas import gemm  # This loads the library itself.

    out = cupy.empty((len(left), right.shape[1]), left.dtype)
    return gemm("N", "N", left, right, out)
