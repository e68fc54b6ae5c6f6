"""The columns that are clustered, and how any batch gives them as a block of numbers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..messages.words import listed
from .batch import NO_ROWS, Batch
from .block import Array, Block, array_module, to_host
from .matrix import Indicators, side_by_side
from .names import list_name, missing_column
from .worded import other_names, worded_rows


@dataclass(frozen=True)
class Field:
    """One of a table's columns. A list or a category is several columns of the matrix."""

    name: str
    width: int = 0  # of each list, or 0 for single numbers
    levels: tuple[str, ...] = ()  # of a category

    @property
    def names(self) -> list[str]:
        elements = [f"{self.name}[{at}]" for at in range(self.width)]
        return elements or [f"{self.name}={level}" for level in self.levels] or [self.name]


def category_fields(categories: Mapping[str, Sequence[str]]) -> dict[str, Field]:
    """The category behind each of the matrix's columns that stands for a level."""
    fields = [Field(name, levels=tuple(levels)) for name, levels in categories.items()]
    return {name: own for own in fields for name in own.names}


@dataclass(frozen=True)
class Selection:
    fields: Sequence[Field]
    weights: str | None = None
    skipped: Array = field(default_factory=lambda: NO_ROWS)  # positions of rows that are no data
    dtype: Any = None

    @classmethod
    def of_numbers(cls, batch: Batch, refuse_others: bool = True) -> "Selection":
        """Every column of numbers, in order."""
        kinds = {name: batch.kind(name) for name in batch.columns if name not in batch.index}
        others = [name for name, kind in kinds.items() if kind not in ("number", "list")]
        if others and (refuse_others or len(others) == len(kinds)):
            raise not_numeric(others)
        names = [name for name in kinds if name not in others]
        return cls([Field(name, *batch.numbers(name).values.shape[1:]) for name in names])

    @classmethod
    def matching(
        cls, names: Sequence[str], categories: Mapping[str, Sequence[str]], batch: Batch
    ) -> "Selection":
        """The fields of a batch that give a model's columns, in any order and among others."""
        by_name = category_fields(categories)
        fields: dict[str, Field] = {}
        for name in names:
            if name in by_name:
                own = by_name[name]
            elif batch.find(name) or not batch.find(list_name(name)):
                own = Field(name)
            else:
                before = fields.get(list_name(name), Field(""))
                own = Field(list_name(name), before.width + 1)
            fields[own.name] = own
        if lacking := [name for name in fields if not batch.find(name)]:
            error = missing_column(lacking[0], list(batch.columns), batch.source)
            rest = f" It also lacks {listed(lacking[1:])}." if lacking[1:] else ""
            raise ValueError(f"{error} The model was fitted on that column.{rest}")
        return cls(list(fields.values()))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for own in self.fields for name in own.names)

    @property
    def columns(self) -> list[str]:
        """Those that must be read."""
        return [own.name for own in self.fields] + [self.weights] * bool(self.weights)  # type: ignore[list-item]

    def block(self, batch: Batch, start: int = 0) -> Block:
        """Rows that are no data have a weight of 0."""
        batch, skipped = batch.with_blanks(self.columns), self.skipped_in(start, batch.rows)
        values, weights = self.matrix(batch, skipped), None
        if self.weights:
            weights = np.array(to_host(_checked(batch, self.weights, skipped)), np.float64)
            weights[skipped] = 0
            for row in np.flatnonzero((weights < 0) | np.isinf(weights))[:1]:
                problem = f"{weights[row]:g} is no weight. Weights are finite and not negative."
                raise batch.fault(row, self.weights, problem)
        elif len(self.skipped):
            weights = np.ones(batch.rows)
            weights[skipped] = 0
        return Block(values, weights, start=start)

    def matrix(self, batch: Batch, skipped: Array = NO_ROWS) -> Any:
        """(rows, columns), with NaN for a blank. Only `skipped` rows may hold unreadable cells."""
        whole = batch.matrix is not None and list(batch.columns) == [f.name for f in self.fields]
        if whole and not any(own.levels or own.width for own in self.fields):
            return batch.matrix
        return side_by_side([_part(batch, own, skipped) for own in self.fields], self.dtype)

    def skipped_in(self, start: int, rows: int) -> Array:
        first, last = np.searchsorted(self.skipped, [start, start + rows])
        return self.skipped[first:last] - start

    def footnotes(self, batch: Batch) -> Array:
        """Rows that plainly hold no record: a lone remark, or the header again."""
        if batch.matrix is not None:
            return NO_ROWS
        names = [_found(batch, own.name) for own in self.fields if not (own.levels or own.width)]
        rows, words = worded_rows({name: batch.numbers(name) for name in names})
        plain = [
            n == 1 or not other_names(batch, names, row) for row, n in zip(rows, words, strict=True)
        ]
        return rows[np.array(plain, bool)]

    def unseen(self, batch: Batch) -> Iterator[tuple[str, list[str]]]:
        """Each category that has levels other than the known ones, with those."""
        for own in (own for own in self.fields if own.levels):
            found = pc.unique(batch.text(_found(batch, own.name))).drop_null().to_pylist()
            if others := sorted(set(found) - set(own.levels)):
                yield own.name, others


def _found(batch: Batch, name: str) -> str:
    if (spelling := batch.find(name)) is None:
        raise missing_column(name, list(batch.columns), batch.source)
    return spelling


def _part(batch: Batch, own: Field, skipped: Array) -> Any:
    if own.levels:
        cells = batch.text(_found(batch, own.name))
        codes = pc.index_in(cells, pa.array(own.levels, cells.type)).fill_null(-1)
        return Indicators(codes.cast(pa.int16()).to_numpy(), len(own.levels))
    values = _checked(batch, own.name, skipped)
    if values.shape[1:] == (own.width,)[: own.width]:
        return values
    if own.width and array_module(values).isnan(values).all():
        return np.full((batch.rows, own.width), np.nan, np.float32)
    found = f"lists of {values.shape[1]} numbers" if values.ndim == 2 else "single numbers"
    wanted = f"lists of {own.width}" if own.width else "single numbers"
    raise ValueError(f'{batch.source}: column "{own.name}" holds {found}, not {wanted}.')


def _checked(batch: Batch, name: str, skipped: Array) -> Array:
    name = _found(batch, name)
    values, unreadable, problem = batch.numbers(name)
    for row in np.setdiff1d(unreadable, skipped)[:1] if len(unreadable) else ():
        raise batch.unreadable(row, name, problem)
    return values


def not_numeric(names: Sequence[str]) -> TypeError:
    return TypeError(
        f"X has columns that are not numeric: {listed(list(map(repr, names)), 8)}. "
        "Drop them, or convert them to numbers."
    )
