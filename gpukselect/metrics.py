"""scikit-learn's cluster scores, for labels from any clusterer and many labelings at once.

Each takes `X` as `select_k` does, and `labels` of any type with the shape (rows,), or
(labelings, rows) for one result per labeling. Whole-number `sample_weight` acts as repeated rows.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .backends.protocol import Backend, Distance
from .criteria.calinski_harabasz import calinski_harabasz
from .criteria.davies_bouldin import davies_bouldin
from .criteria.silhouette import Silhouette, check_exact
from .criteria.silhouette_sample import estimate, stratify
from .data.block import Array, Block, to_host
from .data.labels import as_labelings
from .data.seeds import as_generator
from .data.source import is_lazy
from .partitions.opening import open_rows
from .sweep.dataset import Dataset
from .sweep.fit import Fit, measure

# Between unit rows, 1 − cos is half the squared distance, and the half cancels.
DISTANCES: dict[str, Distance] = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "sqeuclidean": "sqeuclidean",
    "cosine": "sqeuclidean",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
}


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: str = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    sample_weight: Any = None,
    backend: str = "auto",
    client: Any = None,
) -> Any:
    """The mean silhouette, from −1 to 1; higher is better.

    `metric` is "euclidean", "sqeuclidean", "manhattan" or "cosine". With `sample_size`, about that
    many rows are drawn within the clusters, so none is lost, and weighted to stand for all rows.
    """
    if sample_size is not None and not (
        isinstance(sample_size, int | np.integer) and sample_size > 1
    ):
        raise ValueError(f"sample_size must be None or a number from 2 up, not {sample_size!r}.")
    rng = as_generator(random_state)
    with _labelled(X, labels, sample_weight, backend, client, metric, sample_size or np.inf) as job:
        data, scorer = job.data, job.silhouette(metric)
        if sample_size is None or sample_size >= data.survey.rows:
            return job.shaped(data.parts.cross(scorer.summed) / job.sizes[0].sum())
        drawn = data.parts.reduce(partial(_draw, job.sizes, sample_size, int(rng.integers(2**63))))
        rows, weights, codes, inflation = map(np.concatenate, zip(*drawn, strict=True))
        terms = job.sizes, data.space, scorer.distance, scorer.repeat
        block = Block(rows, weights, codes.T)
        return job.shaped(estimate(data.parts.backend, block, inflation, *terms).means)


def silhouette_samples(
    X: Any,
    labels: Any,
    *,
    metric: str = "euclidean",
    sample_weight: Any = None,
    backend: str = "auto",
    client: Any = None,
) -> Any:
    """Each row's silhouette, as a NumPy array. A row alone in its cluster scores 0."""
    with _labelled(X, labels, sample_weight, backend, client, metric, np.inf) as job:
        blocks = job.data.parts.cross(partial(_host_widths, job.silhouette(metric)))
        widths = np.concatenate(blocks, axis=1)
        return widths[0] if job.single else widths


def davies_bouldin_score(
    X: Any, labels: Any, *, sample_weight: Any = None, backend: str = "auto", client: Any = None
) -> Any:
    """The Davies-Bouldin index; lower is better, and it is infinite if two means coincide."""
    with _labelled(X, labels, sample_weight, backend, client) as job:
        return job.shaped([davies_bouldin(fit) for fit in job.about_means()])


def calinski_harabasz_score(
    X: Any, labels: Any, *, sample_weight: Any = None, backend: str = "auto", client: Any = None
) -> Any:
    """The variance ratio; higher is better, and it is infinite if clusters have no spread."""
    with _labelled(X, labels, sample_weight, backend, client) as job:
        observations = job.data.survey.observations
        return job.shaped([calinski_harabasz(fit, observations) for fit in job.about_means()])


@dataclass(frozen=True)
class _Job:
    data: Dataset
    sizes: list[Array]  # each labeling's cluster weights
    single: bool

    def shaped(self, scores: Any) -> Any:
        return float(scores[0]) if self.single else np.array(scores)

    def silhouette(self, metric: str) -> Silhouette:
        return Silhouette(self.data.space, DISTANCES[metric], self.sizes, self.data.survey.repeat)

    def about_means(self) -> list[Fit]:
        parts, space = self.data.parts, self.data.space
        origins = {at: np.zeros((len(s), parts.shape[1])) for at, s in enumerate(self.sizes)}
        means = {at: fit.means for at, fit in measure(parts, space, origins).items()}
        return list(measure(parts, space, means).values())


@contextmanager
def _labelled(
    X: Any,
    labels: Any,
    sample_weight: Any,
    backend: str,
    client: Any,
    metric: str = "euclidean",
    paired: float = 0,
) -> Iterator[_Job]:
    """`paired` is the most rows that will be measured against each other."""
    if metric not in DISTANCES:
        raise ValueError(
            f"metric must be one of {', '.join(map(repr, DISTANCES))}, not {metric!r}."
        )
    codes, counts, single = _numbered(labels, client)
    paired = int(min(paired, codes.shape[1]))
    check_exact(paired)
    centers = len(counts) + paired**2 // codes.shape[1]
    options = {"sample_weight": sample_weight, "backend": backend, "client": client}
    with open_rows(X, centers=centers, labels=codes, **options) as opened:
        data = Dataset.read(opened.parts, opened.names, np.random.default_rng(0))
        sizes = np.split(data.parts.reduce(partial(_sizes, counts)), np.cumsum(counts)[:-1])
        for clusters in map(np.count_nonzero, sizes):
            if not 1 < clusters < data.survey.observations:
                raise ValueError(
                    f"Number of labels is {clusters}. A score needs at least 2 clusters, and fewer "
                    f"than the {data.survey.observations:.0f} rows."
                )
        yield _Job(data.viewed(spherical=metric == "cosine"), sizes, single)


def _numbered(labels: Any, client: Any) -> tuple[Array, list[int], bool]:
    listed = isinstance(labels, list | tuple) and len(labels) > 0 and np.ndim(labels[0]) > 0
    if not any(map(is_lazy, labels if listed else [labels])):
        return as_labelings(labels)
    from .partitions.dask.labels import lazy_labelings

    return lazy_labelings(labels, client)


def _sizes(counts: list[int], backend: Backend, block: Block) -> Array:
    labelings, weights = to_host(block.labels), to_host(block.weights)
    sizes = [np.bincount(row, weights, k) for row, k in zip(labelings, counts, strict=True)]
    return np.concatenate(sizes, dtype=np.float64)


def _draw(
    sizes: list[Array], size: int, seed: int, backend: Backend, block: Block
) -> list[tuple[Array, Array, Array, Array]]:
    labels = to_host(block.labels)
    weights = np.ones(len(block)) if block.weights is None else to_host(block.weights)
    rng = np.random.default_rng([seed, block.start])
    drawn, inflation = stratify(labels, weights, sizes, size, rng)
    rows = np.asarray(to_host(block.values[drawn]))
    return [(rows, weights[drawn] * inflation, labels[:, drawn].T, inflation)]


def _host_widths(scorer: Silhouette, backend: Backend, block: Block, others: Any) -> list[Array]:
    return [to_host(scorer.per_row(backend, block, others))]
