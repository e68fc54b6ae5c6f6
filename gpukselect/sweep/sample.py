"""Draw rows by priority sampling: unbiased, mergeable across blocks, and nested."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..backends.protocol import Backend, Lottery
from ..data.block import Array, Block, to_host
from ..data.space import Space
from ..partitions.protocol import Partitions


@dataclass(frozen=True)
class Sample:
    """Rows by falling priority, so that the first m of them are a smaller sample of their own."""

    rows: Array  # in working coordinates, on the back end's device; the rest is on the host
    positions: Array  # in the whole data
    user_weights: Array
    importances: Array
    priorities: Array
    threshold: float  # the priority that a row had to beat; 0 if every row is here

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def complete(self) -> bool:
        return self.threshold == 0

    @property
    def inflation(self) -> Array:
        """How many rows each one stands for: 1 over its chance of being drawn."""
        return np.maximum(1, self.threshold / self.importances)

    @property
    def weights(self) -> Array:
        """Weights under which sums over the sample estimate sums over all rows."""
        return self.user_weights * self.inflation

    @property
    def block(self) -> Block:
        return Block(self.rows, self.weights)

    def head(self, size: int) -> "Sample":
        if size >= len(self):
            return self
        return self._take(slice(size), float(self.priorities[size]))

    def on_host(self) -> "Sample":
        return replace(self, rows=to_host(self.rows))

    def _take(self, which: slice | Array, threshold: float) -> "Sample":
        arrays = self.rows, self.positions, self.user_weights, self.importances, self.priorities
        rows, positions, user_weights, importances, priorities = (a[which] for a in arrays)
        return Sample(rows, positions, user_weights, importances, priorities, threshold)


def draw(parts: Partitions, space: Space, lottery: Lottery, most: int) -> Sample:
    """The rows whose priority is above the lottery's floor, or the `most` highest of them."""
    task = partial(_draw_block, space, lottery, most, parts.resident)
    sample = parts.reduce(task, partial(_merge, most))
    return replace(sample, rows=parts.backend.xp.asarray(sample.rows))


def _draw_block(
    space: Space, lottery: Lottery, most: int, resident: bool, backend: Backend, block: Block
) -> Sample:
    positions, importances, priorities = backend.draw(block, space, lottery)
    order = np.argsort(-priorities)
    threshold = float(priorities[order[most]]) if len(order) > most else lottery.floor
    order = order[:most]
    positions = positions[order]
    weights = np.ones(len(order)) if block.weights is None else to_host(block.weights[positions])
    rows = backend.prepare(block.values[positions], space)
    sample = Sample(
        rows, block.start + positions, weights, importances[order], priorities[order], threshold
    )
    return sample if resident else sample.on_host()


def _merge(most: int, first: Sample, second: Sample) -> Sample:
    fields = "rows", "positions", "user_weights", "importances", "priorities"
    rows, positions, weights, importances, priorities = (
        np.concatenate([getattr(first, field), getattr(second, field)]) for field in fields
    )
    threshold = max(first.threshold, second.threshold)
    order = np.argsort(-priorities, kind="stable")[: (priorities > threshold).sum()]
    joined = Sample(rows, positions, weights, importances, priorities, threshold)
    return joined._take(order, threshold).head(most)
