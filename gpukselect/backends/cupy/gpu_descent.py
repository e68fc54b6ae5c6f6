"""Lloyd's algorithm for many small problems in one launch, a block of threads to each."""

from typing import Any

import cupy
import numpy as np
from cupyx import jit

from ...data.block import Array, to_host
from ..protocol import Centers
from .launch import rawkernel

THREADS = 512


@rawkernel()
def _descend(
    points: Any,
    columns: Any,
    weights: Any,
    offsets: Any,
    steps: int,
    centers: Any,
    rounded: Any,
    changed: Any,
    squared: Any,
    labels: Any,
    costs: Any,
) -> None:
    """`changed` holds the last step in which a cluster gained or lost a point.

    Only those clusters are summed and measured again. `rounded` is `centers` in the points' type.
    """
    moved = jit.shared_memory(np.int32, 1)  # the last step in which any point did
    thread, threads, at = np.int32(jit.threadIdx.x), np.int32(jit.blockDim.x), jit.blockIdx.x
    first, last = offsets[at], offsets[at + 1]
    count, width = np.int32(len(weights)), np.int32(len(columns))
    zero = points[0, 0] - points[0, 0]
    if thread == 0:
        moved[0] = 0

    for step in range(1, steps + 2):
        for i in range(thread, count, threads):
            for c in range(first, last):
                if changed[c] == step - 1:
                    total = zero
                    for j in range(width):
                        difference = columns[j, i] - rounded[c, j]
                        total += difference * difference
                    squared[c, i] = total
        jit.syncthreads()
        if step > steps:
            break

        for i in range(thread, count, threads):
            best, label = squared[first, i], first
            for c in range(first + 1, last):
                label = c if squared[c, i] < best else label
                best = squared[c, i] if squared[c, i] < best else best
            if step == 1 or label != first + labels[at, i]:
                jit.atomic_max(changed, label, step)
                jit.atomic_max(changed, first + labels[at, i], step)
                jit.atomic_max(moved, 0, step)
                labels[at, i] = label - first
        jit.syncthreads()
        if moved[0] < step:
            break

        for cell in range(thread, (last - first) * width, threads):
            label, column = cell // width, cell % width
            if changed[first + label] == step:
                mass, moment = np.float64(0), np.float64(0)
                for i in range(count):
                    if labels[at, i] == label:
                        mass += weights[i]
                        moment += weights[i] * points[i, column]
                if mass > 0:
                    centers[first + label, column] = moment / mass
                    rounded[first + label, column] = moment / mass
        jit.syncthreads()

    for i in range(thread, count, threads):
        costs[at, i] = weights[i] * squared[first + labels[at, i], i]


def descend(
    points: Array, weights: Array, starts: Centers, steps: int
) -> tuple[Centers, Array, Array]:
    points, centers = cupy.asarray(points), cupy.asarray(starts.values)
    labels = cupy.zeros((len(starts), len(points)), np.int32)
    costs = cupy.empty(labels.shape)
    _descend[len(starts), THREADS](
        points,
        cupy.ascontiguousarray(points.T),
        cupy.asarray(weights),
        cupy.asarray(starts.offsets.astype(np.int32)),
        steps,
        centers,
        centers.astype(points.dtype),
        cupy.zeros(len(centers), np.int32),
        cupy.empty((len(centers), len(points)), points.dtype),
        labels,
        costs,
    )
    return Centers(to_host(centers), starts.offsets), to_host(costs.sum(axis=1)), to_host(labels)
