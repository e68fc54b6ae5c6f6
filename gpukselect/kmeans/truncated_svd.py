"""The leading directions of sparse working rows, by products with the rows alone."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..backends.protocol import Backend, Moments
from ..backends.sparse_backend import for_sparse
from ..data.block import Array, Block
from ..data.space import Space
from ..data.sparse_rows import UsedColumns
from ..partitions.converted import converted
from ..partitions.interface import Partitions

ITERATIONS = 3
LEAST_COLUMNS = 2**16  # that the directions may use
STORED_PER_COLUMN = 32  # beyond those, so that they take about as much memory as the rows


@dataclass(frozen=True)
class Basis:
    """Orthonormal directions, which are 0 outside some of the columns."""

    columns: UsedColumns
    axes: Array  # (directions, those columns)

    @classmethod
    def whole(cls, width: int) -> "Basis":
        return cls(UsedColumns(np.arange(width), width), np.eye(width))

    def lowered(self, points: Array) -> Array:
        """From (..., columns) to (..., directions)."""
        return points[..., self.columns.places] @ self.axes.T

    def lifted(self, coordinates: Array) -> Array:
        """From (..., directions) to (..., columns)."""
        return self.columns.widened(coordinates @ self.axes)

    def coordinates(self, backend: Backend, block: Block, origin: Array, dtype: Any) -> Array:
        """(rows, directions) of a block of working rows, less `origin`, (directions,)."""
        block, space = _only(self.columns, backend, block), _plain(self.axes)
        return for_sparse(backend).project(block, space, self.axes, origin, dtype)


def leading_basis(
    parts: Partitions,
    moments: Moments,
    count: int,
    stored: int,
    rng: np.random.Generator,
) -> Basis:
    """By subspace iteration (Halko, Martinsson and Tropp, 2011), with one pass for each step.

    The rows hold `stored` values, and are taken about the mean of their `moments`. Of very many
    columns, only those that vary most are used, since a rare word ties few rows together.
    """
    squares = moments.squares
    most = max(LEAST_COLUMNS, stored // STORED_PER_COLUMN)
    columns = UsedColumns(np.sort(np.argsort(-squares, kind="stable")[:most]), len(squares))
    origin = moments.mean[columns.places] * np.sqrt(moments.weight)
    parts = converted(parts, partial(_only, columns), for_sparse, len(origin), float)
    axes = rng.standard_normal((count, len(origin)))
    for _ in range(ITERATIONS):
        scatter = parts.reduce(partial(_scatter, axes)) - np.outer(axes @ origin, origin)
        axes = np.linalg.qr(scatter.T)[0].T
    return Basis(columns, axes)


def _only(columns: UsedColumns, backend: Backend, block: Block) -> Block:
    rows: Any = block.values
    return block if len(columns.places) == rows.width else replace(block, values=rows.only(columns))


def _scatter(axes: Array, backend: Backend, block: Block) -> Array:
    return for_sparse(backend).scatter(block, _plain(axes), axes)


def _plain(axes: Array) -> Space:
    return Space.identity(axes.shape[1], axes.dtype)
