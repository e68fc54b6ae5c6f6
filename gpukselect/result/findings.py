"""The record behind a result, which the summary, the plots, the report and the saved file read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..data.block import Array
from ..decision.verdict import Confidence, Structure
from ..kmeans.sample import Sample
from ..messages.arguments import is_count
from . import predict
from .model import Model

PREVIEW_ROWS = 5000


@dataclass(frozen=True)
class Preview:
    """A weighted sample of the rows, for plots."""

    rows: Array  # in working coordinates, on the host
    weights: Array  # sums under these estimate sums over all rows
    inflation: Array  # the factor in each weight that stands for rows not drawn
    repeat: float  # the weight of one observation

    @classmethod
    def of(cls, sample: Sample, repeat: float) -> "Preview":
        shown = sample.head(PREVIEW_ROWS).on_host()
        return cls(shown.rows.copy(), shown.weights, shown.inflation, repeat)


@dataclass(frozen=True)
class TableSample:
    """The rows from which clusters are described: all of them, unless there are very many."""

    positions: Array  # (rows,), in the input
    rows: Array  # (rows, columns), in working coordinates, on the host
    weights: Array  # (rows,): sums under these estimate sums over all rows
    complete: bool  # whether every row that was clustered is here
    cells: pd.DataFrame | None = None  # a table's clustered and described columns, with its blanks

    @classmethod
    def of(cls, sample: Sample) -> "TableSample":
        size = sample_rows(sample.rows.shape[1])
        kept = sample.head(size).on_host()
        return cls(kept.positions, kept.rows.copy(), kept.weights, kept.complete)


def sample_rows(columns: int) -> int:
    return int(np.clip(2**21 // columns, PREVIEW_ROWS, 2**15))


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """`Result` documents the public fields. A loaded result has no labeler and no rows."""

    best_k: int
    structure: Structure | None
    confidence: Confidence
    reason: str
    alternatives: list[int]
    picks: dict[str, int]
    table: pd.DataFrame
    outlier_clusters: list[int]  # numbered as the user sees them
    notes: list[str]
    backend: str
    fallback: str
    rows: int
    model: Model
    labeler: Callable[[int], Any] | None = None
    preview: Preview | None = None
    sample: TableSample | None = None
    descriptions: Mapping[int, pd.DataFrame] = field(default_factory=dict)  # from a saved file
    changes: pd.DataFrame | None = None

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The input's column names, or None if it had none."""
        return self.model.names

    @property
    def scaled(self) -> bool:
        """Whether the columns were standardised before clustering."""
        return bool((self.model.space.scale != 1).any())

    @property
    def metric(self) -> str:
        """Either "euclidean" or "cosine"."""
        return self.model.space.metric

    def profile(self, k: int | None = None) -> pd.DataFrame:
        """Each cluster's size and column means, in the input's units, at `k` or else `best_k`.

        With `sample_weight`, the size is the total weight and the means are weighted. The first
        column is "size", or "cluster_size" if the input has a column called "size".
        """
        k, model = self._fitted(k), self.model
        names = model.titles
        clusters = pd.RangeIndex(k, name="cluster")
        frame = pd.DataFrame(model.means[k][model.order(k)], clusters, list(names))
        size = "size"
        while size in names:
            size = f"cluster_{size}"
        frame.insert(0, size, self.sizes_for(k))
        return frame

    def sizes_for(self, k: int) -> Array:
        """Each cluster's count of rows as integers or, with weights, its total weight."""
        sizes = self.model.weights_for(self._fitted(k))
        counted = sizes.sum() == self.rows and (sizes == np.rint(sizes)).all()
        return sizes.astype(np.int64) if counted else sizes

    def predict(
        self,
        X: Any,
        k: int | None = None,
        *,
        backend: str = "auto",
        client: Any = None,
        n_jobs: int | None = None,
    ) -> Any:
        """The nearest centre to each row of `X`, in X's kind of array.

        `X` is in the input's units; the fit's scaling is applied to it. A table's columns are
        matched by name, in any order and among others. The keywords are those of `select_k`.
        """
        options = {"backend": backend, "client": client, "n_jobs": n_jobs}
        return predict.labels(self.model, X, self._fitted(k), **options)

    def _fitted(self, k: int | None) -> int:
        if k is None:
            return self.best_k
        if not is_count(k) or k not in self.model.centers:
            raise ValueError(f"k={k!r} was not fitted. These were: {sorted(self.model.centers)}.")
        return int(k)
