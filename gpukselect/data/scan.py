"""One look at every batch of a table: what its columns hold, and a sample of its rows.

Scans add up across batches, and the sum does not depend on where the table was cut.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from .batch import Batch, Kind, Numbers
from .block import Array, array_module, on_device, to_host
from .matrix import Columns, empty_rows
from .names import find_column
from .totals import LAST_ROWS, check_one_table, find_totals, is_sum, worded_rows

MAX_LEVELS = 1000  # of a category that is clustered
TILE_CELLS = 2**17
TOTAL, WORDS, BLANK = "a summary of other rows", "text with no numbers", "no value in any column"


class ColumnScan(NamedTuple):
    """The numbers have one entry for each element of a list column, or else just one."""

    kinds: Counter[Kind]  # how many rows were in batches that took it for each kind
    stats: Any = None  # (5, width): how many are present, their low, high and sum, and the last
    dtype: Any = np.float32
    fault: str = ""  # the first cell that cannot be clustered
    levels: frozenset[str] = frozenset()

    @property
    def kind(self) -> Kind:
        return self.kinds.most_common(1)[0][0]

    def joined(self, later: "ColumnScan") -> "ColumnScan":
        first, second = self.stats, later.stats
        stats = second if first is None or (second is not None and not first[0].any()) else first
        if first is not None and second is not None and first.shape == second.shape:
            low, high = np.fmin(first[1], second[1]), np.fmax(first[2], second[2])
            stats = np.array([first[0] + second[0], low, high, first[3] + second[3], second[4]])
        dtype, levels = np.result_type(self.dtype, later.dtype), self.levels | later.levels
        return ColumnScan(self.kinds + later.kinds, stats, dtype, self.fault or later.fault, levels)


class LeftOut(NamedTuple):
    positions: Array
    places: list[str]  # of the first few, as the user would look for them


@dataclass(frozen=True)
class Scan:
    rows: int
    columns: Mapping[str, ColumnScan]  # as the first batch spells them
    first_names: Collection[str]  # the columns of the first file
    index: Collection[str]
    source: str
    left_out: Mapping[str, LeftOut]  # by reason
    samples: Sequence[tuple[Array, Batch]]  # a few rows of each batch, and their positions
    sample_size: int

    @classmethod
    def of(
        cls,
        batch: Batch,
        start: int,
        named: Sequence[str],
        tidy: bool,
        each: Callable[..., Any] = map,
    ) -> "Scan":
        """The `named` columns may be clustered as categories. `tidy` finds rows to leave out."""
        kinds = {name: batch.kind(name) for name in batch.columns}
        numbers = {n: batch.numbers(n) for n, kind in kinds.items() if kind in ("number", "list")}
        left_out = _not_data(batch, kinds, numbers) if tidy else {}
        kept = np.ones(batch.rows if left_out else 0, bool)
        for rows in left_out.values():
            kept[rows] = False

        parts = [got.values for got in numbers.values()] if batch.matrix is None else [batch.matrix]
        stats = _stats([part[kept] for part in parts] if left_out else parts, each)
        stats = stats if batch.matrix is None else list(stats[0].T[:, :, None])
        counted = {kind: Counter({kind: batch.rows}) for kind in set(kinds.values())}
        columns = {name: ColumnScan(counted[kind]) for name, kind in kinds.items()}
        for (name, got), own in zip(numbers.items(), stats, strict=True):
            fault = _fault(batch, name, got, own, kept)
            # An empty run of a column says nothing of what the rest holds.
            votes = counted[kinds[name]] if own[0].any() else Counter({kinds[name]: 1e-9})
            columns[name] = ColumnScan(votes, own, got.values.dtype, fault)
        for name in filter(None, map(batch.find, named)):
            if kinds[name] in ("text", "category"):
                levels = pc.unique(batch.text(name, np.flatnonzero(kept) if left_out else None))
                found = frozenset(levels.drop_null()[: MAX_LEVELS + 1].to_pylist())
                columns[name] = columns[name]._replace(levels=found)

        size = sample_rows(sum(own.shape[1] for own in stats) + len(kinds) - len(numbers))
        drawn = _drawn(start, batch.rows, size / (start + batch.rows))
        places = {
            reason: LeftOut(start + rows, [_place(batch, row, start) for row in rows[:3]])
            for reason, rows in left_out.items()
        }
        described = columns, set(columns), batch.index, batch.source
        return cls(batch.rows, *described, places, [(start + drawn, batch.take(drawn))], size)

    def __add__(self, later: "Scan") -> "Scan":
        columns, left_out = dict(self.columns), dict(self.left_out)
        for name, column in later.columns.items():
            name = find_column(name, self.columns) or name
            columns[name] = columns[name].joined(column) if name in columns else column
        for reason, (positions, places) in later.left_out.items():
            before = left_out.get(reason, LeftOut(positions[:0], []))
            left_out[reason] = LeftOut(np.r_[before.positions, positions], before.places + places)
        same_file = later.source == self.source
        return replace(
            self,
            rows=self.rows + later.rows,
            first_names={*self.first_names, *(later.first_names if same_file else ())},
            columns=columns,
            left_out=left_out,
            samples=[*self.samples, *later.samples],
        )

    def without_grand_total(self) -> "Scan":
        """A last row that sums up many batches shows only once they are added."""
        stats = [
            c.stats for c in self.columns.values() if c.kind == "number" and c.stats is not None
        ]
        if len(self.samples) == 1 or self.rows <= LAST_ROWS or not stats or TOTAL in self.left_out:
            return self
        _, _, high, sums, last = np.hstack(stats)
        if not is_sum(last, np.where(last == high, sums - last, np.nan)):
            return self
        total = LeftOut(np.array([self.rows - 1]), ["the last row"])
        return replace(self, left_out={**self.left_out, TOTAL: total})

    def sample(self, skipped: Array) -> list[tuple[Array, Batch]]:
        """The sampled rows, less those `skipped`."""
        found = []
        for positions, batch in self.samples:
            drawn = _is_drawn(positions, self.sample_size / self.rows) & ~np.isin(
                positions, skipped
            )
            if drawn.any():
                rows = np.flatnonzero(drawn)
                found.append((positions[rows], batch if drawn.all() else batch.take(rows)))
        return found


def sample_rows(columns: int) -> int:
    """How many rows a table is prepared and described from."""
    return int(np.clip(2**21 // (columns or 1), 5000, 2**15))


def _is_drawn(positions: Array, share: float) -> Array:
    """Multiples of the golden ratio spread evenly over any run of rows, and over any cycle."""
    turns = positions.astype(np.uint32, copy=False) * np.uint32(0x9E3779B9)
    return turns <= np.uint32(min(share, 1) * (2**32 - 1))


def _drawn(start: int, rows: int, share: float) -> Array:
    tiles = (np.arange(at, min(at + TILE_CELLS, rows)) for at in range(0, rows, TILE_CELLS))
    return np.concatenate([tile[_is_drawn(start + tile, share)] for tile in tiles])


def _place(batch: Batch, row: int, start: int) -> str:
    other_file = batch.sheet is not None and start > batch.first + batch.sheet.first
    return batch.locate(row) + (f" of {batch.source}" if other_file else "")


def _not_data(
    batch: Batch, kinds: Mapping[str, Kind], numbers: Mapping[str, Numbers]
) -> dict[str, Array]:
    """By reason. A table on a GPU is no report that a person typed."""
    scalars = {name: got for name, got in numbers.items() if kinds[name] == "number"}
    if not scalars or any(on_device(got.values) for got in scalars.values()):
        return {}
    worded, words = worded_rows(scalars)
    kept = np.ones(batch.rows, bool)
    blank = _blank_rows(batch, kinds, numbers)
    kept[worded] = kept[blank] = False
    check_one_table(batch, list(scalars), worded, words, kept)
    text = [n for n in kinds if kinds[n] == "text" or (n in scalars and len(scalars[n].unreadable))]
    totals = find_totals(batch, [got.values for got in scalars.values()], text, kept)
    found = {BLANK: blank, WORDS: worded, TOTAL: totals}
    return {reason: rows for reason, rows in found.items() if len(rows)}


def _blank_rows(batch: Batch, kinds: Mapping[str, Kind], numbers: Mapping[str, Numbers]) -> Array:
    """Spreadsheets save thousands, beside which every column would seem mostly empty."""
    parts = [got.values for got in numbers.values()]
    rows = empty_rows(Columns(parts, np.dtype(float), 0) if batch.matrix is None else batch.matrix)
    rows = np.setdiff1d(rows, np.concatenate([got.unreadable for got in numbers.values()]))
    for name in (name for name in kinds if kinds[name] == "text" and len(rows)):
        rows = rows[batch.text(name, rows).is_null().to_numpy()]
    return rows


def _fault(batch: Batch, name: str, numbers: Numbers, stats: Array, kept: Array) -> str:
    unreadable = numbers.unreadable[kept[numbers.unreadable]] if len(kept) else numbers.unreadable
    for row in unreadable[:1]:
        return str(batch.unreadable(row, name, numbers.problem))
    if -np.inf in stats[1] or np.inf in stats[2]:
        row = np.isinf(to_host(numbers.values)).reshape(batch.rows, -1).any(axis=1).argmax()
        return str(batch.fault(int(row), name, "the value is infinite. Correct or empty the cell."))
    return ""


def _stats(parts: Sequence[Array], each: Callable[..., Any]) -> list[Array]:
    """`ColumnScan.stats` for each array of shape (rows,) or (rows, width)."""
    tiles = []
    for at, part in enumerate(parts):
        part = part if part.ndim == 2 else part[:, None]
        step = 2**20 if on_device(part) else max(256, 2 * TILE_CELLS // (part.shape[1] or 1))
        tiles += [(at, part[first : first + step]) for first in range(0, len(part) or 1, step)]
    measure = each if sum(part.size for part in parts) > 16 * TILE_CELLS else map
    stats: dict[int, ColumnScan] = {}
    for (at, _), own in zip(tiles, measure(_tile_stats, [tile for _, tile in tiles]), strict=True):
        scan = ColumnScan(Counter(), own)
        stats[at] = stats[at].joined(scan) if at in stats else scan
    return [scan.stats for scan in stats.values()]


def _tile_stats(tile: Array) -> Array:
    xp, (rows, width) = array_module(tile), tile.shape
    if not tile.size:
        return np.array([[0.0], [np.nan], [np.nan], [0], [np.nan]]).repeat(width, axis=1)
    # NumPy reduces along a short row slowly, so many are laid end to end.
    fold = 64 if tile.flags.c_contiguous and 1 < width <= 64 and rows % 64 == 0 else 1
    wide = tile.reshape(rows // fold, fold * width)

    def reduced(function: Any, values: Array) -> Array:
        return to_host(function(function(values, axis=0).reshape(fold, width), axis=0))

    with np.errstate(invalid="ignore", over="ignore"):
        low, present = reduced(xp.min, wide), np.full(width, rows)
        if not np.isnan(low).any():
            high, sums = reduced(xp.max, wide), reduced(xp.sum, wide)
        else:
            blank = xp.isnan(wide)
            present, sums = rows - reduced(xp.sum, blank), reduced(xp.sum, xp.where(blank, 0, wide))
            low = np.where(present, reduced(xp.min, xp.where(blank, np.inf, wide)), np.nan)
            high = np.where(present, reduced(xp.max, xp.where(blank, -np.inf, wide)), np.nan)
    return np.array([present, low, high, sums, to_host(tile[-1])], float)
