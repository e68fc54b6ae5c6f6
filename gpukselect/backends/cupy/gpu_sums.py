"""Sum rows by label in float64. Each thread owns its sums, so no order of threads changes them."""

from typing import Any

import cupy
import numpy as np
from cupyx import jit

from ...data.block import Array, to_host
from ..protocol import Centers, ClusterSums
from .gpu_rows import or_unweighted
from .launch import WARP, blocks, lanes_for, rawkernel

WINDOW = 64  # clusters whose sums one warp keeps in shared memory
WARPS = 2**13  # enough to fill a large GPU twice over
LEAST_ROWS = 256  # per warp
TOTALS = 3


@rawkernel(device=True)
def _add(sums: Any, lane: int, size: int, cluster: int, value: Any) -> Any:
    if np.uint32(cluster) < np.uint32(size):
        sums[cluster * WARP + lane] += value
    return 0


@rawkernel()
def _accumulate(
    flat: Any,
    columns: int,
    weights: Any,
    weighted: bool,
    labels: Any,
    squared: Any,
    windows: Any,
    lanes: int,
    out: Any,
) -> None:
    """A warp takes a window of clusters (x), a strip of columns or a total (y) and some rows (z).

    Its threads cover `lanes` columns of as many rows as that leaves room for.
    """
    sums = jit.shared_memory(np.float64, None)
    lane, strip = np.int32(jit.threadIdx.x), np.int32(jit.blockIdx.y)
    window = jit.blockIdx.x
    at, base, size = windows[window, 0], windows[window, 1], windows[window, 2]
    count = np.int32(labels.shape[1])
    share = (count - 1) // np.int32(jit.gridDim.z) + 1
    first = np.int32(jit.blockIdx.z) * share
    last = min(first + share, count)
    for c in range(size):
        sums[c * WARP + lane] = 0

    one, total = np.float64(1), strip + TOTALS - np.int32(jit.gridDim.y)
    j, step = strip * WARP + (lane & (lanes - 1)), WARP // lanes
    if total >= 0:
        for row in range(first + lane, last, WARP):
            weight = weights[row] if weighted else one
            if weight > 0:
                value = squared[at, row] if total == 2 else cupy.sqrt(squared[at, row])
                _add(sums, lane, size, labels[at, row] - base, weight * value if total else weight)
    elif j < columns:
        # Four rows are fetched before any is added, to hide the wait for memory.
        label, x = labels[at].begin(), flat.begin() + j
        i = first + lane // lanes
        while i + 3 * step < last:
            p, q, r = i + step, i + 2 * step, i + 3 * step
            c0, c1, c2, c3 = label[i], label[p], label[q], label[r]
            x0, x1 = one * x[i * columns], one * x[p * columns]
            x2, x3 = one * x[q * columns], one * x[r * columns]
            if weighted:
                x0, x1, x2, x3 = x0 * weights[i], x1 * weights[p], x2 * weights[q], x3 * weights[r]
            _add(sums, lane, size, c0 - base, x0)
            _add(sums, lane, size, c1 - base, x1)
            _add(sums, lane, size, c2 - base, x2)
            _add(sums, lane, size, c3 - base, x3)
            i += 4 * step
        for row in range(i, last, step):
            _add(
                sums,
                lane,
                size,
                label[row] - base,
                x[row * columns] * (weights[row] if weighted else one),
            )

    for c in range(size):
        out[jit.blockIdx.z, windows[window, 3] + c, strip * WARP + lane] += sums[c * WARP + lane]


class Sums:
    """The running sums of one pass, kept on the device until it ends."""

    def __init__(self, centers: Centers, rows: int, scratch: int, columns: bool = True) -> None:
        """Without `columns`, only the totals are summed."""
        count, self.columns = len(centers.values), centers.values.shape[1] * columns
        self.lanes = lanes_for(self.columns)
        self.shared = min(WINDOW, centers.widest) * WARP * 8
        # labeling, its first cluster here, their number, the first one's place in the stack
        windows = [
            (at, first - span.start, min(WINDOW, span.stop - first), first)
            for at, span in enumerate(centers.spans())
            for first in range(span.start, span.stop, WINDOW)
        ]
        self.windows = cupy.asarray(np.array(windows, np.int32))
        strips = blocks(self.columns, WARP) + TOTALS
        shares = min(
            blocks(WARPS, len(windows) * max(1, strips - TOTALS)),
            blocks(rows, LEAST_ROWS),
            blocks(scratch // 4, count * strips * WARP * 8),
        )
        self.grid = len(windows), strips, shares
        self.out = cupy.zeros((shares, count, strips * WARP))

    def add(self, rows: Array, weights: Array | None, labels: Array, squared: Array) -> None:
        terms = *or_unweighted(weights), labels, squared, self.windows, self.lanes
        _accumulate[self.grid, WARP](
            rows.ravel(), self.columns, *terms, self.out, shared_mem=self.shared
        )

    def cluster_sums(self) -> ClusterSums:
        out = self.out.sum(axis=0)
        sums, totals = out[:, : -TOTALS * WARP], out[:, -TOTALS * WARP :]
        if 0 < self.columns < WARP:
            sums = sums.reshape(len(out), -1, self.lanes).sum(axis=1)
        totals = totals.reshape(len(out), TOTALS, WARP).sum(axis=2)
        return ClusterSums(to_host(totals), to_host(sums[:, : self.columns]))
