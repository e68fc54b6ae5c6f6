"""scikit-learn's cluster scores, for labels from any clusterer and many labelings at once.

Each takes `X` as `select_k` does, and `labels` of any type with the shape (rows,), or
(labelings, rows) for one result per labeling. Whole-number `sample_weight` acts as repeated rows.
"""

from typing import Any

import numpy as np

from .criteria.calinski_harabasz import calinski_harabasz
from .criteria.davies_bouldin import davies_bouldin
from .criteria.labelled import open_labelled
from .messages.arguments import as_generator, is_count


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
    if sample_size is not None and not is_count(sample_size, 2):
        raise ValueError(f"sample_size must be None or a number from 2 up, not {sample_size!r}.")
    rng = as_generator(random_state)
    paired = sample_size or np.inf
    with open_labelled(X, labels, sample_weight, backend, client, metric, paired) as job:
        if sample_size is None or sample_size >= job.data.stats.rows:
            return job.shaped(job.mean_widths())
        return job.shaped(job.sampled_widths(sample_size, int(rng.integers(2**63))))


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
    with open_labelled(X, labels, sample_weight, backend, client, metric, np.inf) as job:
        return job.widths()[0] if job.single else job.widths()


def davies_bouldin_score(
    X: Any, labels: Any, *, sample_weight: Any = None, backend: str = "auto", client: Any = None
) -> Any:
    """The Davies-Bouldin index; lower is better, and it is infinite if two means coincide."""
    with open_labelled(X, labels, sample_weight, backend, client) as job:
        return job.shaped([davies_bouldin(fit) for fit in job.about_means()])


def calinski_harabasz_score(
    X: Any, labels: Any, *, sample_weight: Any = None, backend: str = "auto", client: Any = None
) -> Any:
    """The variance ratio; higher is better, and it is infinite if clusters have no spread."""
    with open_labelled(X, labels, sample_weight, backend, client) as job:
        observations = job.data.stats.observations
        return job.shaped([calinski_harabasz(fit, observations) for fit in job.about_means()])
