"""`select_k`: fit every k, score each, and name the best."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .criteria.options import Options
from .criteria.scores import picks_from, score_table
from .criteria.silhouette_sweep import check_affordable, silhouettes
from .decision.notes import data_notes, outlier_notes
from .decision.outliers import strays
from .decision.ranges import explore, planned, reported, weigh
from .decision.scaling import apply_scaling
from .decision.verdict import from_picks, from_support
from .kmeans.dataset import Dataset
from .kmeans.sweep import finish
from .messages.arguments import as_generator
from .messages.progress import reporting, stage
from .partitions.opening import open_rows
from .result.findings import Preview, TableSample
from .result.labeling import labeler
from .result.model import Model
from .result.result import Result


def select_k(
    X: Any,
    k: int | Iterable[int] | None = None,
    *,
    backend: str = "auto",
    client: Any = None,
    criteria: Iterable[str] | None = None,
    metric: str = "euclidean",
    scale: bool | str = False,
    sample_weight: Any = None,
    silhouette_sample: int | str | None = "auto",
    n_init: int = 10,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
) -> Result:
    """Fit k-means at every k, score each, and name the best.

    Parameters
    ----------
    X : array or table of shape (rows, columns)
        NumPy (memory-mapped too), pandas, Polars, Arrow, CuPy, cuDF, torch or Dask.
    k : int, range or list, optional
        The values to fit. By default the range is found by probing up to k = 300.
    backend : {"auto", "numpy", "cupy", "cuml"}
        "auto" uses the GPU if it works and is worth it.
    client : dask.distributed.Client, optional
        Where to run the passes over all rows.
    criteria : list of str, optional
        Compute these alone and take their most common pick: "elbow", "distortion", "silhouette",
        "davies_bouldin", "calinski_harabasz", "bic", "gap", "stability". By default the first
        six are computed, and the answer is the k with the most `table.support`.
    metric : {"euclidean", "cosine"}
        "cosine" is spherical k-means, for embeddings.
    scale : bool or "auto"
        True standardises the columns. "auto" does so if they look like different units, unless
        more groups stand apart as given.
    sample_weight : array of shape (rows,), optional
        Whole numbers act as repeated rows. A row of weight 0 is labelled but has no effect.
    silhouette_sample : int, "auto" or None
        How many rows to score. None is exact, and "auto" is exact while that is cheap.
    n_init : int
        Restarts at each k.
    random_state : int, Generator, RandomState or None
    n_jobs : int, optional
        Threads. By default, all that this process may use.
    progress : bool or "auto"
        A bar on standard error or in a notebook; "auto" shows it for long work only.
    """
    options = Options.checked(k, criteria, metric, scale, silhouette_sample, n_init)
    rng = as_generator(random_state)
    where: dict[str, Any] = {"backend": backend, "client": client, "n_jobs": n_jobs}
    rows = open_rows(X, centers=sum(planned(options)), sample_weight=sample_weight, **where)

    with reporting(progress), rows as opened:
        check_affordable(opened.parts.shape[0], options)
        stage("Reading")
        data = apply_scaling(Dataset.read(opened.parts, opened.names, rng), options)

        stage("Searching")
        sample, sample_fits = explore(data, options, rng)

        stage("Counting groups")
        sample_fits, support = (
            (sample_fits, None) if options.deciders else weigh(sample_fits, options)
        )
        ks = reported(sample_fits, support, options)

        stage("Fitting all rows")
        fits = finish(data, sample, {k: sample_fits.fits[k] for k in ks})
        model = Model.of(data, fits)

        stage("Scoring")
        widths = silhouettes(data, sample, fits, options, rng)
        table = score_table(data, sample_fits, fits, options.criteria, widths)
        preview = Preview.of(sample, data.stats.repeat)
        described = TableSample.of(sample)

    picks = picks_from(table, sample_fits, options.criteria)
    if support:
        table["support"] = support.at(list(fits))
    verdict = from_support(support, list(fits)) if support else from_picks(picks, ks)
    sizes = model.weights_for(verdict.best_k) / data.stats.row_weight
    outliers = np.flatnonzero(strays(sizes)).tolist()
    return Result(
        best_k=verdict.best_k,
        structure=verdict.structure,
        confidence=verdict.confidence,
        reason=verdict.reason,
        alternatives=verdict.alternatives,
        picks=picks,
        table=table,
        outlier_clusters=outliers,
        notes=[*verdict.notes, *outlier_notes(outliers), *data_notes(data, fits, options.ks)],
        backend=opened.backend,
        fallback=opened.fallback,
        rows=opened.parts.shape[0],
        model=model,
        labeler=labeler(X, opened, model, fits),
        preview=preview,
        sample=described,
    )
