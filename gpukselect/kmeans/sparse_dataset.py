"""Checked sparse rows, in the columns that occur."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..backends.protocol import Backend
from ..backends.sparse_backend import for_sparse
from ..data.block import Array, Block, array_module, to_host
from ..data.faults import check_weights, refuse_rows
from ..data.space import Space
from ..data.sparse_rows import UsedColumns, row_size, stacked, sums_by
from ..partitions.converted import converted
from ..partitions.interface import Partitions
from .column_stats import column_stats
from .dataset import CheckedRows, standard_deviations
from .sample import Sample

TILE_VALUES = 2**19
SWAMPING = 1e5  # times the rows' spread, from which an offset leaves distances under six digits


@dataclass(frozen=True)
class Census:
    """What the first pass finds."""

    places: Array  # the columns that occur, rising
    stored: int  # values
    empty: int  # rows
    unit_length: bool  # whether every other row has a length of 1

    def __add__(self, other: "Census") -> "Census":
        return Census(
            np.union1d(self.places, other.places),
            self.stored + other.stored,
            self.empty + other.empty,
            self.unit_length and other.unit_length,
        )


@dataclass(frozen=True)
class SparseDataset(CheckedRows):
    """Its partitions give `WorkingRows`, and a back end that takes them."""

    census: Census
    empty: int  # rows that have no direction, and so no weight
    lengths_kept: bool  # whether working rows are as long as they were before any cut to length 1

    @classmethod
    def read(
        cls,
        parts: Partitions,
        names: tuple[str, ...] | None,
        spherical: bool = False,
        standardised: bool = False,
        earlier: Space | None = None,
    ) -> "SparseDataset":
        """An `earlier` space's columns are kept too, with their scaling."""
        census, width = parts.reduce(partial(_census, names)), parts.shape[1]
        places = census.places if len(census.places) else np.zeros(1, np.int64)
        if earlier:
            known = earlier.columns.places if earlier.columns else np.arange(width)
            places = np.union1d(places, known)
        plain = replace(
            Space.identity(len(places), np.dtype(float)), columns=UsedColumns(places, width)
        )
        space = replace(plain, spherical=spherical)
        if earlier:
            earlier = earlier.over(plain.columns)
            shift = earlier.shift.astype(float) * spherical
            space = replace(space, shift=shift, scale=earlier.scale)
        # Angles are about the mean once the columns are standardised, so every row has one.
        drops = spherical and not (standardised or space.shift.any())
        if drops and census.empty == parts.shape[0]:
            raise ValueError("Every row of X is all zeros, so none has a direction under cosine.")

        # Rows that have length 1 already, as TF-IDF's do, need converting and measuring only once.
        first = replace(plain, spherical=drops and census.unit_length)
        working = _working(parts, first, drops)
        stats = column_stats(working, first, names)
        if standardised:
            shift = stats.moments.mean * spherical
            space = replace(space, shift=shift, scale=standard_deviations(stats.moments))
        variance = stats.moments.variance / space.scale**2
        changed = (
            space.spherical != first.spherical or space.shift.any() or (space.scale != 1).any()
        )
        if changed:
            working = _working(parts, space, spherical)
            if spherical:
                variance = column_stats(working, space, names).moments.variance
        if not spherical:
            _check_precision(stats.moments.mean, variance, space, names)
        facts = census, census.empty * drops, not (spherical and changed)
        return cls(working, names, stats, space, variance, *facts)

    def with_rows(self, sample: Sample) -> Sample:
        """The same draw, with these working rows on the host."""
        order = np.argsort(sample.positions)
        pieces = self.parts.reduce(partial(_rows_at, sample.positions[order]))
        return replace(sample, rows=stacked(pieces)[np.argsort(order)])


def _check_precision(
    means: Array, variance: Array, space: Space, names: tuple[str, ...] | None
) -> None:
    """Sparse rows are measured from the origin, and not from a point among them."""
    offsets = np.abs(means / space.scale)
    if 0 < SWAMPING * np.sqrt(variance.sum()) < offsets.max():
        (column,) = space.input_places(np.array([offsets.argmax()]))
        raise ValueError(
            f"Column {repr(names[column]) if names else column} of X is about "
            f"{means[offsets.argmax()]:.6g} in every row, beside which sparse rows cannot be told "
            "apart. Subtract that from it, or leave it out."
        )


def _working(parts: Partitions, space: Space, drops: bool) -> Partitions:
    convert = partial(_working_block, space, drops)
    return converted(parts, convert, for_sparse, len(space.shift), float)


def _working_block(space: Space, drops: bool, backend: Backend, block: Block) -> Block:
    """If it `drops` them, rows that have no direction get no weight."""
    sparse = for_sparse(backend)
    block = sparse.hold(block)
    rows = sparse.prepare(block.values, space)
    block = replace(block, values=rows)
    if drops and not (directed := rows.squares > 0).all():
        weights = directed * (1.0 if block.weights is None else block.weights)
        return replace(block, weights=weights)
    return block


def _census(names: tuple[str, ...] | None, backend: Backend, block: Block) -> Census:
    if block.weights is not None:
        check_weights(block)
    xp, width = array_module(block.values), block.values.shape[1]
    occurs = xp.zeros(width, bool)

    def squares_of(tile: Block) -> Array:
        rows: Any = tile.values
        occurs[rows.indices if rows.data.all() else rows.indices[rows.data != 0]] = True
        with np.errstate(over="ignore"):
            return to_host(sums_by(rows.owners(), rows.data.astype(np.float64) ** 2, len(rows)))

    tiles = [tile for _, tile in block.tiles(1 + TILE_VALUES // row_size(block.values))]
    squares = np.concatenate(list((backend.each if xp is np else map)(squares_of, tiles)))
    with np.errstate(over="ignore"):
        if not np.isfinite(4 * squares.sum()):
            refuse_rows(block, Space.identity(1, np.dtype(float)), names)
    unit_length = bool((np.abs(squares[squares > 0] - 1) < 1e-6).all())
    stored, empty = len(block) * row_size(block.values), int(np.count_nonzero(squares == 0))
    return Census(to_host(xp.flatnonzero(occurs)), stored, empty, unit_length)


def _rows_at(positions: Array, backend: Backend, block: Block) -> list[Any]:
    first, last = positions.searchsorted([block.start, block.start + len(block)])
    return [to_host(block.values[positions[first:last] - block.start])]
