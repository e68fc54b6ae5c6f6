"""One look at every batch of a table: what its columns hold, and a sample of its rows.

Scans add up across batches, and the sum does not depend on where the table was cut.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from .batch import NO_ROWS, Batch, Kind, Numbers
from .block import Array, on_device, to_host
from .matrix import Columns, empty_rows
from .names import find_column
from .tallies import TILE_CELLS, combined, tallies
from .totals import Ledger
from .worded import check_one_table, worded_rows

MAX_LEVELS = 1000  # of a category that is clustered
TOTAL, WORDS, BLANK = "a summary of other rows", "text with no numbers", "no value in any column"


class ColumnScan(NamedTuple):
    """The numbers have one entry for each element of a list column, or else just one."""

    kinds: Counter[Kind]  # how many rows were in batches that took it for each kind
    stats: Any = None  # a tally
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
            stats = combined(first, second)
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
    partitions: Collection[str]  # the columns that the names of folders hold
    source: str
    left_out: Mapping[str, LeftOut]  # by reason
    samples: Sequence[tuple[Array, Batch]]  # a few rows of each batch, and their positions
    sample_size: int
    ledgers: Sequence[Ledger]  # by which to find the totals

    @classmethod
    def of(
        cls,
        batch: Batch,
        start: int,
        named: Sequence[str],
        tidy: bool,
        each: Callable[..., Any] = map,
        totals: Array = NO_ROWS,
    ) -> "Scan":
        """The `named` columns may be clustered as categories.

        `tidy` finds rows to leave out, to which it adds the `totals` that an earlier scan showed.
        """
        kinds = {name: batch.kind(name) for name in batch.columns}
        numbers = {n: batch.numbers(n) for n, kind in kinds.items() if kind in ("number", "list")}
        scalars = {name: got for name, got in numbers.items() if kinds[name] == "number"}
        # A table on a GPU is no report that a person typed.
        typed = tidy and scalars and not any(on_device(got.values) for got in scalars.values())
        left_out = _not_data(batch, kinds, numbers, scalars) if typed else {}
        if len(own_totals := totals[(totals >= start) & (totals < start + batch.rows)]):
            left_out[TOTAL] = own_totals - start
        kept = np.ones(batch.rows, bool)
        for rows in left_out.values():
            kept[rows] = False

        parts = [got.values for got in numbers.values()] if batch.matrix is None else [batch.matrix]
        stats = tallies([part[kept] for part in parts] if left_out else parts, each)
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
        ledgers = [_ledger(batch, start, scalars, columns, kept)] if typed else []
        partitions = batch.sheet.file.partitions if batch.sheet else ()
        described = columns, set(columns), batch.index, partitions, batch.source
        samples = [(start + drawn, batch.take(drawn))]
        return cls(batch.rows, *described, places, samples, size, ledgers)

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
            ledgers=[*self.ledgers, *later.ledgers],
        )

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
    batch: Batch,
    kinds: Mapping[str, Kind],
    numbers: Mapping[str, Numbers],
    scalars: Mapping[str, Numbers],
) -> dict[str, Array]:
    """By reason."""
    worded, words = worded_rows(scalars)
    kept = np.ones(batch.rows, bool)
    blank = _blank_rows(batch, kinds, numbers)
    kept[worded] = kept[blank] = False
    check_one_table(batch, list(scalars), worded, words, kept)
    return {reason: rows for reason, rows in {BLANK: blank, WORDS: worded}.items() if len(rows)}


def _ledger(
    batch: Batch,
    start: int,
    scalars: Mapping[str, Numbers],
    columns: Mapping[str, ColumnScan],
    kept: Array,
) -> Ledger:
    labelled = {name for name, got in scalars.items() if len(got.unreadable)}
    text = [name for name, own in columns.items() if name in labelled or "text" in own.kinds]
    values = {name: got.values for name, got in scalars.items()}
    return Ledger.of(batch, start, values, {n: columns[n].stats for n in scalars}, text, kept)


def _blank_rows(batch: Batch, kinds: Mapping[str, Kind], numbers: Mapping[str, Numbers]) -> Array:
    """Spreadsheets save thousands, beside which every column would seem mostly empty."""
    parts = [got.values for got in numbers.values()]
    rows = empty_rows(Columns(parts, np.dtype(float), 0) if batch.matrix is None else batch.matrix)
    rows = np.setdiff1d(rows, np.concatenate([got.unreadable for got in numbers.values()]))
    for name in (name for name in kinds if kinds[name] == "text" and len(rows)):
        rows = rows[batch.text(name, rows).is_null().to_numpy()]
    return rows


def _fault(batch: Batch, name: str, numbers: Numbers, stats: Array, kept: Array) -> str:
    unreadable = numbers.unreadable
    for row in unreadable[kept[unreadable]][:1]:
        return str(batch.unreadable(row, name, numbers.problem))
    if -np.inf in stats[1] or np.inf in stats[2]:
        row = np.isinf(to_host(numbers.values)).reshape(batch.rows, -1).any(axis=1).argmax()
        return str(batch.fault(int(row), name, "the value is infinite. Correct or empty the cell."))
    return ""
