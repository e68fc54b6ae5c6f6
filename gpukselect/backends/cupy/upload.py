"""Copy host rows to the device through two pinned buffers: one fills while the other is sent."""

import cupy
import cupyx
import numpy as np

from ...data.block import Array, on_device
from ..threads import Threads
from .launch import blocks

BUFFER_BYTES = 2**26
COPY_BYTES = 2**21  # per task


def upload(values: Array, threads: Threads) -> Array:
    if on_device(values):
        return values
    dtype = values.dtype.newbyteorder("=") if values.dtype.itemsize <= 8 else np.dtype(np.float64)
    out = cupy.empty(values.shape, dtype)
    row_bytes = values.shape[1] * dtype.itemsize
    size = min(len(values), blocks(BUFFER_BYTES, row_bytes))
    stream = cupy.cuda.get_current_stream()
    buffers = [cupyx.empty_pinned((size, values.shape[1]), dtype) for _ in range(2)]
    sent = [cupy.cuda.Event(), cupy.cuda.Event()]
    try:
        for turn, first in enumerate(range(0, len(values), size or 1)):
            part = values[first : first + size]
            buffer = buffers[turn % 2][: len(part)]
            sent[turn % 2].synchronize()
            _copy(part, buffer, blocks(COPY_BYTES, row_bytes), threads)
            out[first : first + size].set(buffer, stream=stream)
            sent[turn % 2].record(stream)
    finally:
        stream.synchronize()  # The buffers go back to a pool.
    return out


def _copy(source: Array, target: Array, rows: int, threads: Threads) -> None:
    def task(first: int) -> None:
        target[first : first + rows] = np.asarray(source[first : first + rows])

    list(threads.each(task, range(0, len(source), rows)))
