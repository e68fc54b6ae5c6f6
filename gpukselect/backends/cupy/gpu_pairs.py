"""Sums of pairwise distances by cluster.

The sorted reference rows are cut into pieces, each inside one run and one tile. A kernel sums the
distances to each piece, and a product with the pieces' memberships adds those up by cluster.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import cupy
import cupyx
import numpy as np
from cupyx import jit

from ...data.block import Array, to_host
from ..formulas import cancellation
from ..protocol import Distance, Runs
from .launch import THREADS, blocks, product, rawkernel

TILE = 256  # reference rows
FUSED_BYTES = 160  # per row: the most for which four queries fit a thread's registers
FUSED_THREADS = 128
SPAN = 4 * FUSED_THREADS  # queries per block
NARROW = 8  # up to this many columns, differences cost little more than dot products
QUERIES = 64 * SPAN  # per launch


@cache
def _fused(dtype: np.dtype, width: int, distance: Distance) -> Any:
    """Distances that never leave the chip. With `width` fixed the loops over columns unroll."""
    absolute, root = distance == "manhattan", distance == "euclidean"
    by_products = width > NARROW and not absolute
    real, limit = dtype.type, cancellation(dtype)
    least = real(np.finfo(dtype).tiny if root else 0)  # 0 has no reciprocal root

    @rawkernel(device=True)
    def finish(total: Any) -> Any:
        if root:
            return total * cupyx.rsqrt(total)  # one instruction, where a square root takes ten
        else:  # noqa: RET505  # Only one branch is compiled.
            return total

    @rawkernel(device=True)
    def term(step: Any) -> Any:
        if absolute:
            return cupy.abs(step)
        else:  # noqa: RET505
            return step * step

    @rawkernel()
    def kernel(queries: Any, references: Any, cuts: Any, firsts: Any, out: Any) -> None:
        """A block takes SPAN queries (x) and a tile of references (y).

        Per block, `queries` holds each column and then the squared lengths. Per tile, `references`
        holds the rows, their squared lengths and their weights.
        """
        tile = jit.shared_memory(real, TILE * (width + 2), 16)
        thread, at = np.int32(jit.threadIdx.x), np.int32(jit.blockIdx.y)
        for i in range(thread, TILE * (width + 2), FUSED_THREADS):
            tile[i] = references[at, i]
        jit.syncthreads()

        own = queries[jit.blockIdx.x].begin() + thread
        t1, t2, t3 = FUSED_THREADS, 2 * FUSED_THREADS, 3 * FUSED_THREADS
        for piece in range(firsts[at], firsts[at + 1]):
            first = cuts[piece] & (TILE - 1)
            last = first + cuts[piece + 1] - cuts[piece]
            s0, s1, s2, s3 = real(0), real(0), real(0), real(0)
            doubt = True
            if by_products:
                q = width * SPAN
                l0, l1, l2, l3 = own[q], own[q + t1], own[q + t2], own[q + t3]
                m0, m1, m2, m3 = l0, l1, l2, l3  # the least distances, where under the lengths
                for r in range(first, last):
                    length, weight = tile[TILE * width + r], tile[TILE * (width + 1) + r]
                    d0, d1, d2, d3 = l0 + length, l1 + length, l2 + length, l3 + length
                    for j in jit.range(width, unroll=True):
                        x, q = tile[r * width + j], j * SPAN
                        d0 += own[q] * x
                        d1 += own[q + t1] * x
                        d2 += own[q + t2] * x
                        d3 += own[q + t3] * x
                    m0, m1 = cupy.fmin(m0, d0), cupy.fmin(m1, d1)
                    m2, m3 = cupy.fmin(m2, d2), cupy.fmin(m3, d3)
                    s0 += weight * finish(d0)
                    s1 += weight * finish(d1)
                    s2 += weight * finish(d2)
                    s3 += weight * finish(d3)
                doubt = m0 <= limit * l0 or m1 <= limit * l1 or m2 <= limit * l2 or m3 <= limit * l3
            if doubt:
                s0, s1, s2, s3 = real(0), real(0), real(0), real(0)
                for r in range(first, last):
                    weight = tile[TILE * (width + 1) + r]
                    d0, d1, d2, d3 = least, least, least, least
                    for j in jit.range(width, unroll=True):
                        x, q = tile[r * width + j] * real(-0.5), j * SPAN
                        d0 += term(own[q] - x)
                        d1 += term(own[q + t1] - x)
                        d2 += term(own[q + t2] - x)
                        d3 += term(own[q + t3] - x)
                    s0 += weight * finish(d0)
                    s1 += weight * finish(d1)
                    s2 += weight * finish(d2)
                    s3 += weight * finish(d3)
            row, p = piece - firsts[0], np.int32(jit.blockIdx.x) * SPAN + thread
            out[row, p], out[row, p + t1], out[row, p + t2], out[row, p + t3] = s0, s1, s2, s3

    return kernel


@rawkernel()
def _from_products(
    products: Any,
    columns: Any,
    query_lengths: Any,
    rows: Any,
    lengths: Any,
    weights: Any,
    cuts: Any,
    absolute: bool,
    root: bool,
    limit: Any,
    out: Any,
) -> None:
    """A thread takes a query (x) and a piece (y). Where the sum cancels it uses differences."""
    i, piece = np.int32(jit.blockIdx.x * jit.blockDim.x + jit.threadIdx.x), jit.blockIdx.y
    if i < len(query_lengths):
        zero, base, own = limit - limit, cuts[0], query_lengths[i]
        total = zero
        for r in range(cuts[piece], cuts[piece + 1]):
            value = zero if absolute else own + lengths[r] - 2 * products[r - base, i]
            if absolute or value < limit * lengths[r]:
                value = zero
                for j in range(len(columns)):
                    step = columns[j, i] - rows[r, j]
                    value += cupy.abs(step) if absolute else step * step
            total += weights[r] * (cupy.sqrt(value) if root else value)
        out[piece, i] = total


class _Fused:
    """Few columns: both sides are packed for the fused kernel."""

    def __init__(self, runs: Runs, distance: Distance) -> None:
        rows = runs.rows
        self.width = blocks(rows.shape[1], 4) * 4
        self.kernel = _fused(rows.dtype, self.width, distance)
        parts = [
            _padded(rows * -2, TILE, self.width),
            _padded(_lengths(rows)[:, None], TILE, 1),
            _padded(runs.weights[:, None], TILE, 1),
        ]
        self.references = cupy.concatenate([p.reshape(len(p), -1) for p in parts], axis=1)

    def aim(self, queries: Array) -> None:
        packed = _padded(queries, SPAN, self.width + 1)
        packed[:, :, -1] = _lengths(packed)
        packed[-1, (len(queries) - 1) % SPAN + 1 :, -1] = 1  # so that padding raises no doubt
        self.queries = cupy.ascontiguousarray(packed.transpose(0, 2, 1)).reshape(len(packed), -1)

    def piece_sums(self, cuts: Array, firsts: Array, tiles: slice, pieces: slice) -> Array:
        out = cupy.empty((pieces.stop - pieces.start, len(self.queries) * SPAN), self.queries.dtype)
        self.kernel[(len(self.queries), tiles.stop - tiles.start), FUSED_THREADS](
            self.queries, self.references[tiles], cuts, firsts[tiles.start :], out
        )
        return out


class _Wide:
    """Many columns: cuBLAS makes the products."""

    def __init__(self, runs: Runs, distance: Distance) -> None:
        self.rows = runs.rows, _lengths(runs.rows), runs.weights
        self.absolute = distance == "manhattan"
        self.kind = self.absolute, distance == "euclidean", cancellation(runs.rows.dtype)

    def aim(self, queries: Array) -> None:
        self.queries = cupy.ascontiguousarray(queries.T), _lengths(queries)

    def piece_sums(self, cuts: Array, firsts: Array, tiles: slice, pieces: slice) -> Array:
        columns = self.queries[0]
        rows = self.rows[0][tiles.start * TILE : tiles.stop * TILE]
        products = columns if self.absolute else product(rows, columns)
        out = cupy.empty((pieces.stop - pieces.start, columns.shape[1]), columns.dtype)
        _from_products[(blocks(columns.shape[1], THREADS), len(out)), THREADS](
            products, *self.queries, *self.rows, cuts[pieces.start :], *self.kind, out
        )
        return out


def distance_sums(
    queries: Array, runs: Runs, distance: Distance, scratch: int, pairs: int
) -> Array:
    """(runs.count, queries). A launch takes about `scratch` bytes and `pairs` distances at most."""
    starts = to_host(runs.starts)
    edges = np.append(np.arange(0, starts[-1], TILE), starts[-1])
    cuts = np.union1d(starts, edges)
    firsts = np.searchsorted(cuts, edges)  # each tile's first piece
    clusters = runs.clusters[np.searchsorted(starts, cuts[:-1], "right") - 1]
    on_device = cupy.asarray(cuts.astype(np.int32)), cupy.asarray(firsts.astype(np.int32))

    fused = queries.shape[1] * queries.itemsize <= FUSED_BYTES
    method = (_Fused if fused else _Wide)(runs, distance)
    step = min(QUERIES, len(queries), max(1, pairs // (TILE * SPAN)) * SPAN)
    lines = min(2**15, scratch // (max(step, runs.count) * queries.itemsize))
    out = cupy.zeros((runs.count, len(queries)))
    for first in range(0, len(queries), step):
        part = queries[first : first + step]
        method.aim(part)
        for tiles in _batches(firsts if fused else edges, lines, pairs // (step * TILE)):
            pieces = slice(int(firsts[tiles.start]), int(firsts[tiles.stop]))
            sums = method.piece_sums(*on_device, tiles, pieces)
            members = cupy.zeros((len(sums), runs.count), sums.dtype)
            members[cupy.arange(len(sums))[:, None], clusters[pieces]] = 1
            out[:, first : first + step] += product(members.T, sums)[:, : len(part)]
    return out


def _batches(cumulative: Array, most: int, tiles: int) -> Iterator[slice]:
    """Spans of one to `tiles` tiles, over which `cumulative` grows by at most `most`."""
    first = 0
    while first < len(cumulative) - 1:
        last = int(np.searchsorted(cumulative, cumulative[first] + most, "right")) - 1
        last = max(min(last, first + tiles), first + 1)
        yield slice(first, last)
        first = last


def _lengths(rows: Array) -> Array:
    return (rows * rows).sum(axis=-1)


def _padded(rows: Array, group: int, width: int) -> Array:
    """(groups, group, width), filled out with zeros."""
    out = cupy.zeros((blocks(len(rows), group) * group, width), rows.dtype)
    out[: len(rows), : rows.shape[1]] = rows
    return out.reshape(-1, group, width)
