"""What `select_k` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from .data.block import Array
from .model import Model


@dataclass(frozen=True)
class Preview:
    """A weighted sample of the rows, for plots."""

    rows: Array  # in working coordinates, on the host
    weights: Array  # sums under these estimate sums over all rows
    inflation: Array  # the factor in each weight that stands for rows not drawn
    repeat: float  # the weight of one observation


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    best_k: int
    confidence: Literal["high", "medium", "low"]
    reason: str  # a sentence or two
    alternatives: list[int]
    picks: dict[str, int]
    table: pd.DataFrame
    outlier_clusters: list[int]
    notes: list[str]
    backend: str
    fallback: str  # why a GPU that is present was not used
    rows: int
    model: Model
    labeler: Callable[[int], Any] | None = field(default=None)
    preview: Preview | None = None

    @cached_property
    def labels(self) -> Any:
        return self.labels_for(self.best_k)

    @property
    def centers(self) -> Array:
        return self.centers_for(self.best_k)

    def labels_for(self, k: int) -> Any:
        if self.labeler is None:
            raise ValueError("A saved result holds none of the rows. Call predict(X) for labels.")
        return self.labeler(self._fitted(k))

    def centers_for(self, k: int) -> Array:
        return self.model.centers_for(self._fitted(k))

    def predict(self, X: Any, k: int | None = None) -> Any:
        return self.model.predict(X, self._fitted(k))

    def _fitted(self, k: int | None) -> int:
        if k is not None and k not in self.model.centers:
            raise ValueError(f"k={k!r} was not fitted. These were: {sorted(self.model.centers)}.")
        return self.best_k if k is None else int(np.int64(k))

    def __repr__(self) -> str:
        lines = [f"Best k: {self.best_k} ({self.confidence} confidence)", self.reason, *self.notes]
        return "\n".join([*lines, "", self.table.to_string()])
