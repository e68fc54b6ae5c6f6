"""The first pass: check every value, and measure the columns."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..backends.protocol import Backend, Moments
from ..data.block import Block
from ..data.faults import check_total_weight, check_weights, refuse_rows
from ..data.space import Space
from ..partitions.interface import Partitions


@dataclass(frozen=True)
class ColumnStats:
    moments: Moments
    rows: int  # those of positive weight
    logs: float  # the sum of those weights' logarithms
    whole: bool  # whether every weight is a whole number
    ignored: float  # where some rows have no weight, a bound on the length of any row

    def __add__(self, other: "ColumnStats") -> "ColumnStats":
        whole, ignored = self.whole and other.whole, max(self.ignored, other.ignored)
        return ColumnStats(
            self.moments + other.moments,
            self.rows + other.rows,
            self.logs + other.logs,
            whole,
            ignored,
        )

    @property
    def repeat(self) -> float:
        """The weight of one observation. Whole weights count rows; others average one a row."""
        return 1.0 if self.whole else self.moments.weight / self.rows

    @property
    def row_weight(self) -> float:
        """That of a typical row: the geometric mean, which a few huge weights hardly move."""
        return float(np.exp(self.logs / self.rows))

    @property
    def observations(self) -> float:
        return self.moments.weight / self.repeat


def column_stats(parts: Partitions, space: Space, names: tuple[str, ...] | None) -> ColumnStats:
    total = parts.reduce(partial(_block_stats, space, names))
    check_total_weight(total.moments.weight)
    return total


def _block_stats(
    space: Space, names: tuple[str, ...] | None, backend: Backend, block: Block
) -> ColumnStats:
    rows, logs, whole = len(block), 0.0, True
    if block.weights is not None:
        check_weights(block)
        positive = block.weights > 0
        rows, logs = int(positive.sum()), float(np.log(block.weights + ~positive).sum())
        whole = bool((np.floor(block.weights) == block.weights).all())
    moments = backend.moments(block, space)
    if not np.isfinite(moments.squares.sum()):
        refuse_rows(block, space, names)
    ignored = 0.0
    if rows < len(block):
        unweighted = backend.moments(Block(block.values), space)
        ignored = np.abs(unweighted.mean).sum() + np.sqrt(unweighted.squares.sum())
    return ColumnStats(moments, rows, logs, whole, ignored)
