"""What is done to each cell on its way to the kernels, before columns are shifted and scaled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .blanks import Prototypes
from .block import Array, array_module, on_device
from .matrix import Columns, concrete

TILE_CELLS = 2**17  # stay in the processor's cache through every step
MOST_KNEES = 1e38  # The logarithm is taken in float32, which holds no more.


@dataclass(frozen=True)
class Treatment:
    """Cap each value, take a log-like function of it, then fill the blanks.

    The function is asinh(x / knee): straight below the knee, a logarithm above it, and defined
    for 0 and for debts.
    """

    knees: Array  # (columns,): 0 where a column keeps its scale
    caps: Array  # (2, columns): the least and the most that count, in the input's units
    prototypes: Prototypes | None = None

    @classmethod
    def none(cls, columns: int) -> "Treatment":
        return cls(np.zeros(columns), np.array([[-np.inf], [np.inf]]).repeat(columns, axis=1))

    @cached_property
    def logged(self) -> Array:
        return np.flatnonzero(self.knees)

    @cached_property
    def capped(self) -> Array:
        return np.flatnonzero(np.isfinite(self.caps).any(axis=0))

    def __bool__(self) -> bool:
        return bool(len(self.logged) or len(self.capped) or self.prototypes)

    def uncapped(self) -> "Treatment":
        """With the caps so far out that they only keep a square from overflowing."""
        return replace(self, caps=self.caps + 1e6 * np.abs(self.caps) * [[-1], [1]])

    def apply(self, values: Any, dtype: Any) -> Array:
        """A new C-ordered (rows, columns) array, on the device that holds `values`."""
        xp, (rows, columns) = array_module(values), values.shape
        out, gappy = xp.empty((rows, columns), dtype), xp.zeros(rows, bool)
        step = rows if on_device(values) else max(2048, TILE_CELLS // columns)
        for span in (slice(first, first + step) for first in range(0, rows, step or 1)):
            # Separate columns are copied as they are joined.
            lines = concrete(values[span]).T.astype(
                dtype, "C", copy=not isinstance(values, Columns)
            )
            for at in self.capped.tolist():
                xp.clip(lines[at], *self.caps[:, at].tolist(), out=lines[at])
            for at in self.logged.tolist():
                ratios = (lines[at] * (1 / self.knees[at].item())).clip(-MOST_KNEES, MOST_KNEES)
                lines[at] = xp.arcsinh(ratios.astype(np.float32))
            if self.prototypes:
                gappy[span] = xp.isnan(lines).any(axis=0)
            out[span] = lines.T
        if self.prototypes:
            self.prototypes.fill(out, xp.flatnonzero(gappy))
        return out

    def undo(self, points: Array) -> Array:
        """Treated points, (points, columns), in the input's units."""
        points = np.array(points, float)
        with np.errstate(over="ignore"):
            points[..., self.logged] = np.sinh(points[..., self.logged]) * self.knees[self.logged]
        return points
