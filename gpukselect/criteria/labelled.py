"""Rows with labels from any clusterer, opened for scoring."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..backends.protocol import Backend, offsets_of, spans_of
from ..data.block import Array, Block, to_host
from ..data.labelings import as_labelings
from ..data.source import is_lazy, is_sparse
from ..data.sparse_rows import SparseRows, stacked
from ..kmeans.dataset import CheckedRows, Dataset
from ..kmeans.fit import Fit, label_means, measure
from ..kmeans.sample import stratify
from ..kmeans.sparse_dataset import SparseDataset
from ..messages.arguments import check_choice
from ..partitions.interface import Opened
from ..partitions.opening import open_rows
from .silhouette import DISTANCES, Silhouette, check_exact
from .silhouette_sample import estimate


@dataclass(frozen=True)
class Labelled:
    data: CheckedRows
    metric: str
    sizes: list[Array]  # each labeling's cluster weights
    single: bool  # whether the caller gave one labeling, and not a list

    def shaped(self, scores: Any) -> Any:
        """One score for each labeling, as the caller expects them."""
        return float(scores[0]) if self.single else np.array(scores)

    def about_means(self) -> list[Fit]:
        parts, space = self.data.parts, self.data.space
        means = label_means(parts, space, list(map(len, self.sizes)))
        return list(measure(parts, space, dict(enumerate(means))).values())

    def widths(self) -> Array:
        """Each row's silhouette: (labelings, rows)."""
        return np.concatenate(self.data.parts.cross(partial(_host_widths, self._scorer)), axis=1)

    def mean_widths(self) -> Array:
        return self.data.parts.cross(self._scorer.summed) / self.sizes[0].sum()

    def sampled_widths(self, size: int, seed: int) -> Array:
        parts, scorer = self.data.parts, self._scorer
        drawn = parts.reduce(partial(_draw, self.sizes, size, seed))
        rows, weights, codes, inflation = map(stacked, zip(*drawn, strict=True))
        terms = self.sizes, scorer.space, scorer.distance, scorer.repeat
        return estimate(parts.backend, Block(rows, weights, codes.T), inflation, *terms).means

    @property
    def _scorer(self) -> Silhouette:
        data = self.data
        return Silhouette(data.space, DISTANCES[self.metric], self.sizes, data.stats.repeat)


@contextmanager
def open_labelled(
    X: Any,
    labels: Any,
    sample_weight: Any,
    backend: str,
    client: Any,
    metric: str = "euclidean",
    paired: float = 0,
) -> Iterator[Labelled]:
    """`paired` is the most rows that will be measured against each other."""
    check_choice("metric", metric, DISTANCES)
    rows = getattr(X, "shape", None) if not is_lazy(X) else None
    check_exact(int(min(paired, rows[0])) if rows else 0)  # Numbering many labels takes long.
    codes, counts, single = _numbered(labels, client)
    paired = int(min(paired, codes.shape[1]))
    check_exact(paired)
    centers = len(counts) + paired**2 // codes.shape[1]
    options = {"sample_weight": sample_weight, "backend": backend, "client": client}
    with open_rows(X, centers=centers, labels=codes, **options) as opened:
        data = _checked(opened, spherical=metric == "cosine")
        masses = data.parts.reduce(partial(_sizes, counts))
        sizes = [masses[span] for span in spans_of(offsets_of(counts))]
        for clusters in map(np.count_nonzero, sizes):
            if not 1 < clusters < data.stats.observations:
                raise ValueError(
                    f"Number of labels is {clusters}. A score needs at least 2 clusters, and fewer "
                    f"than the {data.stats.observations:.0f} rows."
                )
        yield Labelled(data, metric, sizes, single)


def _checked(opened: Opened, spherical: bool) -> CheckedRows:
    parts, names = opened.parts, opened.given.names
    if is_sparse(opened.given.X):
        return SparseDataset.read(parts, names, spherical)
    return Dataset.read(parts, names, np.random.default_rng(0)).viewed(spherical=spherical)


def _numbered(labels: Any, client: Any) -> tuple[Array, list[int], bool]:
    listed = isinstance(labels, list | tuple) and len(labels) > 0 and np.ndim(labels[0]) > 0
    if not any(map(is_lazy, labels if listed else [labels])):
        return as_labelings(labels)
    from ..partitions.dask.label_codes import lazy_labelings

    return lazy_labelings(labels, client)


def _sizes(counts: list[int], backend: Backend, block: Block) -> Array:
    labelings, weights = to_host(block.labels), to_host(block.weights)
    sizes = [np.bincount(row, weights, k) for row, k in zip(labelings, counts, strict=True)]
    return np.concatenate(sizes, dtype=np.float64)


def _draw(
    sizes: list[Array], size: int, seed: int, backend: Backend, block: Block
) -> list[tuple[Any, Array, Array, Array]]:
    labels = to_host(block.labels)
    weights = np.ones(len(block)) if block.weights is None else to_host(block.weights)
    rng = np.random.default_rng([seed, block.start])
    drawn, inflation = stratify(labels, weights, sizes, size, rng)
    rows = to_host(block.values[drawn])
    rows = rows if isinstance(rows, SparseRows) else np.asarray(rows)
    return [(rows, weights[drawn] * inflation, labels[:, drawn].T, inflation)]


def _host_widths(scorer: Silhouette, backend: Backend, block: Block, others: Any) -> list[Array]:
    return [to_host(scorer.per_row(backend, block, others))]
