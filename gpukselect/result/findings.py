"""The record behind a result, which the summary, the plots, the report and the saved file read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..data.block import Array, to_host
from ..data.scan import sample_rows
from ..data.sparse_rows import SparseRows
from ..data.table import Table
from ..decision.verdict import Confidence, Structure
from ..kmeans.dataset import Dataset
from ..kmeans.sample import Sample
from ..kmeans.sparse_sweep import DIRECTIONS
from ..messages.arguments import is_count
from . import predict
from .labeling import Labeler
from .model import Model

PREVIEW_ROWS = 5000
UNUSUAL = 4  # standard deviations


def _own(rows: Any) -> Any:
    """A copy. Sparse rows of a few columns are shown and described as dense ones are."""
    narrow = isinstance(rows, SparseRows) and rows.width <= DIRECTIONS[0]
    return rows.dense() if narrow else rows.copy()


@dataclass(frozen=True)
class Preview:
    """A weighted sample of the rows, for plots."""

    rows: Array  # in working coordinates, on the host; `WorkingRows` for a model `of_terms`
    weights: Array  # sums under these estimate sums over all rows
    inflation: Array  # the factor in each weight that stands for rows not drawn
    repeat: float  # the weight of one observation

    @classmethod
    def of(cls, sample: Sample, repeat: float) -> "Preview":
        shown = sample.head(PREVIEW_ROWS).on_host()
        return cls(_own(shown.rows), shown.weights, shown.inflation, repeat)


@dataclass(frozen=True)
class TableSample:
    """The rows from which clusters are described: all of them, unless there are very many."""

    positions: Array  # (rows,), in the input
    rows: Array  # (rows, columns), as in a `Preview`
    weights: Array  # (rows,): sums under these estimate sums over all rows
    complete: bool  # whether every row that was clustered is here
    cells: pd.DataFrame | None = None  # a table's clustered and described columns, with its blanks

    @classmethod
    def of(cls, sample: Sample) -> "TableSample":
        kept = sample.head(sample_rows(sample.rows.shape[1])).on_host()
        return cls(kept.positions, _own(kept.rows), kept.weights, kept.complete)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds no more of these rows than of those for plots."""
        step = -(-len(self.rows) // PREVIEW_ROWS)
        cells = None if self.cells is None else self.cells[::step].reset_index(drop=True)
        kept = self.positions[::step], self.rows[::step], self.weights[::step] * step
        return TableSample, (*kept, self.complete and step == 1, cells)

    @classmethod
    def of_table(cls, table: Table, weights: Array | None, data: Dataset) -> "TableSample":
        """`weights` are the user's, of the table's sample."""
        share = len(table.positions) / table.used
        rows = to_host(data.parts.backend.prepare(table.sample, data.space))
        positions, cells = table.positions, table.cells(data.names is not None)
        if weights is None:
            return cls(positions, rows, np.full(len(rows), 1 / share), share == 1, cells)
        kept = weights > 0
        cells = cells[kept].reset_index(drop=True)
        return cls(positions[kept], rows[kept], weights[kept] / share, share == 1, cells)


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
    rows: int  # that were clustered
    input_rows: int  # with any that were left out
    model: Model
    labeler: Labeler | None = None
    preview: Preview | None = None
    sample: TableSample | None = None
    descriptions: Mapping[int, pd.DataFrame] = field(default_factory=dict)  # from a saved file
    counts: Mapping[int, Array] = field(default_factory=dict)  # likewise: rows, whatever they weigh
    changes: pd.DataFrame | None = None
    earlier_sizes: Sequence[float] = ()  # of the previous model's clusters, when it was fitted
    newcomers: Sequence[int] = ()  # the clusters that lie far from all of those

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

    @property
    def preparation(self) -> pd.DataFrame:
        """What happened to each of the input's columns: `use`, `treatment`, `filled`, `reason`."""
        return self.model.preparation.frame()

    @property
    def preparation_summary(self) -> str:
        """The same in a line or two, or nothing if the columns were at most rescaled."""
        return self.model.preparation.summary()

    def profile(self, k: int | None = None) -> pd.DataFrame:
        """Each cluster's size and column means, in the input's units, at `k` or else `best_k`.

        With `sample_weight`, the size is the total weight and the means are weighted. The first
        column is "size", or "cluster_size" if the input has a column called "size".
        """
        k, model = self._fitted(k), self.model
        names = model.titles
        clusters = pd.Index(model.ids(k), np.int64, name="cluster")
        frame = pd.DataFrame(model.means[k][model.order(k)], clusters, list(names))
        size = "size"
        while size in names:
            size = f"cluster_{size}"
        frame.insert(0, size, model.sizes(k, self.rows))
        return frame

    def sizes_for(self, k: int) -> Array:
        """Each cluster's count of rows as integers or, with weights, its total weight.

        `sizes_for(k)[c]` is cluster c's. A number that a refit left unused has 0.
        """
        k = self._fitted(k)
        return self.model.by_id(k, self.model.sizes(k, self.rows), 0)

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

        `X` is in the input's units; the fit's preparation is applied to it. A table's columns are
        matched by name, in any order and among others, and a row with nothing to go on gets −1.
        It warns of such rows, of a category never seen, and of values on another scale. The
        keywords are those of `select_k`.

        >>> result.predict("november.csv")  # doctest: +SKIP
        """
        options = {"backend": backend, "client": client, "n_jobs": n_jobs}
        return predict.labels(self.model, X, self._fitted(k), checked=True, **options)

    def unusual(
        self,
        X: Any,
        k: int | None = None,
        *,
        backend: str = "auto",
        client: Any = None,
        n_jobs: int | None = None,
    ) -> Any:
        """True for each row of `X` that is far from every centre, in X's kind of array.

        Far is four standard deviations beyond the fitted rows' mean distance to their centre.

        >>> new[result.unusual(new)]  # doctest: +SKIP
        """
        k, options = self._fitted(k), {"backend": backend, "client": client, "n_jobs": n_jobs}
        return predict.unusual(self.model, X, k, self.usual_distance(k), **options)

    def usual_distance(self, k: int) -> float:
        """The distance from its centre beyond which a row is unusual."""
        mean = self.table.at[k, "distortion"]
        square = self.table.at[k, "inertia"] / self.model.weights[k].sum()
        rounding = 1e-5 * self.model.space.unit
        return float(mean + UNUSUAL * np.sqrt(max(square - mean**2, 0)) + rounding)

    def _fitted(self, k: int | None) -> int:
        if k is None:
            return self.best_k
        if not is_count(k) or k not in self.model.centers:
            raise ValueError(f"k={k!r} was not fitted. These were: {sorted(self.model.centers)}.")
        return int(k)
