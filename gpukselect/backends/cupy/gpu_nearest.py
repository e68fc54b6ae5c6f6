"""Each row's nearest centre in every labeling: one product, then a segmented argmin."""

from typing import Any

import cupy
import numpy as np
from cupyx import jit

from ...data.block import Array
from ..formulas import SAME_POINT, cancellation, tie_margin
from ..protocol import Centers
from .launch import THREADS, WARP, blocks, group_sum, lanes_for, product, rawkernel

_SAME_POINT = np.float32(SAME_POINT)


@rawkernel(device=True)
def _direct(rows: Any, i: int, centers: Any, c: int, lane: int, lanes: int, length: Any) -> Any:
    """The squared distance by differences, shared among `lanes` threads."""
    zero = length - length
    total = zero
    for j in range(lane, np.int32(rows.shape[1]), lanes):
        step = rows[i, j] - centers[c, j]
        total += step * step
    total = group_sum(total, lanes)
    return zero if total <= _SAME_POINT * length else total


@rawkernel()
def _rank(
    scores: Any,
    rows: Any,
    lengths: Any,
    centers: Any,
    biases: Any,
    offsets: Any,
    margin: Any,
    limit: Any,
    labels: Any,
    squared: Any,
) -> None:
    """A thread ranks one row in one labeling. A warp measures again if rounding could matter."""
    doubts = jit.shared_memory(np.int32, THREADS + 1)  # the last entry counts the others
    bounds = jit.shared_memory(np.float64, THREADS)
    thread, at = np.int32(jit.threadIdx.x), np.int32(jit.blockIdx.y)
    i = np.int32(jit.blockIdx.x) * THREADS + thread
    first, last = offsets[at], offsets[at + 1]
    if thread == 0:
        doubts[THREADS] = 0
    jit.syncthreads()

    best, label = margin, first
    if i < len(lengths):
        best = np.float32(np.inf)
        second = best
        for c in range(first, last):
            score = scores[c, i] + biases[c]
            loser = best if score < best else score
            second = loser if loser < second else second
            label = c if score < best else label
            best = score if score < best else best
        length = lengths[i]
        bound = best + margin * (length + length + best)
        labels[at, i] = label - first
        squared[at, i] = best + length
        if second <= bound or best + length < limit * length:
            slot = jit.atomic_add(doubts, THREADS, 1)
            doubts[slot] = i
            bounds[slot] = bound
    jit.syncthreads()

    lane = thread & (WARP - 1)
    for slot in range(thread // WARP, doubts[THREADS], THREADS // WARP):
        i = doubts[slot]
        best = np.float32(np.inf)
        for c in range(first, last):
            if scores[c, i] + biases[c] <= bounds[slot]:
                direct = _direct(rows, i, centers, c, lane, WARP, lengths[i])
                label = c if direct < best else label
                best = direct if direct < best else best
        if lane == 0:
            labels[at, i] = label - first
            squared[at, i] = best


@rawkernel()
def _measure(
    rows: Any, lengths: Any, centers: Any, offsets: Any, lanes: int, labels: Any, squared: Any
) -> None:
    thread, at = np.int32(jit.blockIdx.x * jit.blockDim.x + jit.threadIdx.x), jit.blockIdx.y
    row, lane = thread // lanes, thread & (lanes - 1)
    i = min(row, np.int32(len(lengths)) - 1)
    direct = _direct(rows, i, centers, offsets[at] + labels[at, i], lane, lanes, lengths[i])
    if lane == 0 and i == row:
        squared[at, i] = direct


class Stack:
    """`Centers` on the device. Labels and squared distances are (labelings, rows)."""

    def __init__(self, centers: Centers, dtype: np.dtype) -> None:
        self.centers = cupy.asarray(centers.values.astype(dtype, order="C"))
        self.doubled = self.centers * -2
        self.biases = (self.centers.astype(np.float64) ** 2).sum(axis=1).astype(dtype)
        self.offsets = cupy.asarray(centers.offsets.astype(np.int32))
        self.limits = tie_margin(dtype, centers.values.shape[1]), cancellation(dtype)

    def nearest(self, rows: Array, lengths: Array) -> tuple[Array, Array]:
        shape = len(self.offsets) - 1, len(rows)
        labels, squared = cupy.empty(shape, np.int32), cupy.empty(shape, rows.dtype)
        scores = product(self.doubled, rows.T)
        terms = self.centers, self.biases, self.offsets, *self.limits
        grid = blocks(len(rows), THREADS), len(labels)
        _rank[grid, THREADS](scores, rows, lengths, *terms, labels, squared)
        return labels, squared

    def measure(self, rows: Array, lengths: Array, labels: Array) -> Array:
        squared = cupy.empty(labels.shape, rows.dtype)
        lanes = lanes_for(blocks(rows.shape[1], 4))
        grid = blocks(len(rows) * lanes, THREADS), len(labels)
        _measure[grid, THREADS](rows, lengths, self.centers, self.offsets, lanes, labels, squared)
        return squared
