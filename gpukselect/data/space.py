"""The coordinates that the kernels work in."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .block import Array
from .sparse_rows import UsedColumns
from .treatment import Treatment


def working_dtype(dtype: np.dtype) -> np.dtype:
    """float32 for the types that it holds exactly, otherwise float64."""
    return np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)


@dataclass(frozen=True)
class Space:
    """Working row = (treated row − shift) / (scale × unit), then cut to length 1 if `spherical`.

    `scale` is the standardisation that the user asked for. `shift` and `unit` keep the numbers
    near 0 and 1, where floating point is precise; lengths are multiplied by `unit` when reported.
    """

    shift: Array  # (columns,), in the working type
    scale: Array  # (columns,) float64
    unit: float = 1.0
    spherical: bool = False
    treatment: Treatment | None = None
    columns: UsedColumns | None = None  # if it is for sparse rows: those that it has

    @classmethod
    def identity(cls, columns: int, dtype: np.dtype, spherical: bool = False) -> "Space":
        return cls(np.zeros(columns, working_dtype(dtype)), np.ones(columns), 1.0, spherical)

    def over(self, columns: UsedColumns | None) -> "Space":
        """The same space in more of the input's columns, or in all of them."""
        shift, scale = self.widened(self.shift, columns), self.widened(self.scale, columns, 1)
        return replace(self, shift=shift, scale=scale, columns=columns)

    def widened(self, values: Array, columns: UsedColumns | None = None, fill: float = 0) -> Array:
        """From (..., this space's columns) to (..., more of the input's), or all of them."""
        if (own := self.columns) is None:
            return values
        if columns:
            own = UsedColumns(columns.places.searchsorted(own.places), len(columns.places))
        return own.widened(values, fill)

    def treated(self, values: Any) -> Array:
        """A tile of the input's rows, ready to be shifted and scaled, on the same device."""
        return self.treatment.apply(values, self.dtype) if self.treatment else values

    @property
    def untreated(self) -> "Space":
        """For rows that were treated already."""
        return replace(self, treatment=None)

    @property
    def dtype(self) -> np.dtype:
        return self.shift.dtype

    @property
    def input_width(self) -> int:
        return self.columns.width if self.columns else len(self.shift)

    def input_places(self, places: Array) -> list[int]:
        """Where some of this space's columns are in the input."""
        return (self.columns.places[places] if self.columns else places).tolist()

    @property
    def metric(self) -> str:
        return "cosine" if self.spherical else "euclidean"

    @property
    def factor(self) -> Array:
        return (1 / (self.scale * self.unit)).astype(self.dtype)

    @property
    def plain(self) -> bool:
        """Whether working rows are the rows as given."""
        return not (
            self.spherical or self.treatment or self.shift.any() or (self.factor != 1).any()
        )

    def to_input(self, points: Array) -> Array:
        """Working coordinates, in the input's units."""
        treated = points * (self.scale * self.unit) + self.shift
        return self.treatment.undo(treated) if self.treatment else treated

    def admit(self, centers: Array) -> Array:
        """The nearest points that may serve as centres."""
        if not self.spherical:
            return centers
        lengths = np.linalg.norm(centers, axis=1, keepdims=True)
        # Directions that cancel out have no mean direction, and any is as good as another.
        return np.where(lengths > 0, centers, np.eye(1, centers.shape[1])) / np.where(
            lengths > 0, lengths, 1
        )
