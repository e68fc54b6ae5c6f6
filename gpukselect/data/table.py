"""A table once it has been scanned: its columns chosen, and a sample to prepare it from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd

from ..messages.words import counted, listed
from .batch import NO_ROWS, Batch
from .block import Array, to_host
from .choice import ColumnUse, Request, choose_columns, sampled_numbers, sampled_text
from .matrix import empty_rows
from .scan import LeftOut, Scan
from .selection import Field, Selection
from .totals import find_totals

T = TypeVar("T")


class Batches(Protocol):
    def __call__(self, function: Callable[[Batch, int], T]) -> T | None:
        """The sum of the function of each batch and its first row's position; None if no rows."""


@dataclass(frozen=True)
class Table:
    selection: Selection
    rows: int  # with those that are skipped
    uses: Sequence[ColumnUse]
    extremes: Array  # (2, columns): each clustered column's low and high
    blanks: Array  # (columns,): how many of the rows in use have none
    positions: Array  # (sampled,)
    sample: Array  # (sampled, columns), on the host, with NaN for a blank
    others: dict[str, Array]  # the sample's cells in categories and in columns that describe
    notes: Sequence[str]
    percent: float

    @classmethod
    def read(cls, batches: Batches, request: Request, each: Callable[..., Any] = map) -> "Table":
        """`each` maps work on one batch over threads."""
        tidy = not request.as_given
        scanner = partial(Scan.of, named=request.named, tidy=tidy, each=each)
        if (scan := batches(scanner)) is None:
            raise ValueError("The input is empty: it has no rows of data.")
        if len(totals := find_totals(scan.ledgers)):
            scan = batches(partial(scanner, totals=totals)) or scan
        drawn = scan.sample(_positions(scan))
        fields, weights, uses = choose_columns(scan, [batch for _, batch in drawn], request)
        dtype = np.result_type(np.float32, *{scan.columns[own.name].dtype for own in fields})
        selection = Selection(fields, weights, _positions(scan), dtype)

        used = scan.rows - len(selection.skipped)
        stats = np.hstack(
            [
                np.array([[0], [0], [1]]).repeat(len(own.levels), axis=1)
                if own.levels
                else scan.columns[own.name].stats[:3]
                for own in fields
            ]
        )
        gappy = (stats[0] < used).all() or any(own.levels for own in fields)
        if tidy and (gappy or (weights and scan.columns[weights].stats[0, 0] < used)):
            empty, stats[0] = _unusable(batches, selection)
            scan = replace(scan, left_out={**scan.left_out, **empty})
            selection = replace(selection, skipped=_positions(scan))
            drawn, used = scan.sample(selection.skipped), scan.rows - len(selection.skipped)
        if not drawn:
            raise ValueError(f"{scan.source} has no row with a value in the columns to cluster.")

        sample = [batch for _, batch in drawn]
        categories = [own.name for own in fields if own.levels]
        described = [own.column for own in uses if own.use == "described"]
        read = {"number": sampled_numbers, "text": sampled_text, "category": sampled_text}
        return cls(
            selection,
            scan.rows,
            uses,
            stats[1:].astype(float),
            (used - stats[0]).clip(0).astype(np.int64),
            np.concatenate([positions for positions, _ in drawn]),
            np.concatenate(
                [
                    np.asarray(selection.matrix(batch.with_blanks(selection.columns)))
                    for batch in sample
                ],
                dtype=dtype,
            ),
            {
                name: read[kind](sample, name)
                for name in [*categories, *described]
                if (kind := scan.columns[name].kind) in read
            },
            [*(_note(*pair) for pair in scan.left_out.items()), *_unseen(scan, fields)],
            request.percent,
        )

    @property
    def used(self) -> int:
        """How many rows are clustered."""
        return self.rows - len(self.selection.skipped)

    def cells(self, named: bool) -> pd.DataFrame:
        """The sample's clustered and described columns, as the input has them."""
        names = self.selection.names if named else [f"x{at}" for at in range(len(self.blanks))]
        levels = {name for own in self.selection.fields if own.levels for name in own.names}
        plain = [at for at, name in enumerate(names) if name not in levels]
        numbers = self.sample[:, plain] if levels else self.sample
        frame = pd.DataFrame(numbers, columns=[names[at] for at in plain], copy=False)
        return pd.concat([frame, pd.DataFrame(self.others)], axis=1) if self.others else frame


def _positions(scan: Scan) -> Array:
    return np.sort(np.concatenate([NO_ROWS, *(rows for rows, _ in scan.left_out.values())]))


def _unusable(batches: Batches, selection: Selection) -> tuple[dict[str, LeftOut], Array]:
    """The rows with nothing to go on, and how many others have a value in each column."""
    found = batches(partial(_unusable_in, selection)) or []
    positions, places, present = zip(*found, strict=True)
    rows = LeftOut(np.concatenate(positions), [place for some in places for place in some])
    lacks = "no weight, or no value" if selection.weights else "no value"
    return {f"{lacks} to cluster by": rows} if len(rows.positions) else {}, np.sum(present, axis=0)


def _unusable_in(
    selection: Selection, batch: Batch, start: int
) -> list[tuple[Array, list[str], Array]]:
    block, skipped = selection.block(batch, start), selection.skipped_in(start, batch.rows)
    rows = empty_rows(block.values)
    if selection.weights:
        rows = np.union1d(rows, np.flatnonzero(np.isnan(to_host(block.weights))))
    rows, usable = np.setdiff1d(rows, skipped), np.ones(batch.rows, bool)
    usable[rows] = usable[skipped] = False
    present = sum(
        (~np.isnan(np.asarray(to_host(tile.values))))[usable[span]].sum(axis=0)
        for span, tile in block.tiles(max(1, 2**20 // block.values.shape[1]))
    )
    return [(start + rows, [batch.locate(row) for row in rows[:3]], np.asarray(present))]


def _note(reason: str, rows: LeftOut) -> str:
    count, places = len(rows.positions), listed(rows.places[:3])
    which = places if count <= 3 else f"{counted(count, 'row')}, from {places} on"
    return f"Left out {which}: {reason}."


def _unseen(scan: Scan, fields: Sequence[Field]) -> list[str]:
    """Where the levels of a category are an earlier model's."""
    others = {
        own.name: sorted(scan.columns[own.name].levels - set(own.levels))
        for own in fields
        if own.levels
    }
    return [
        f'Column "{name}" has {counted(len(levels), "level")} that the previous model never saw. '
        "Those cells count as blank; leave out previous to cluster by them."
        for name, levels in others.items()
        if levels
    ]
