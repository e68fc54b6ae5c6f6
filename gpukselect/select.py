"""`select_k`: fit every k, score each, and name the best."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .criteria.elbow import around
from .criteria.silhouette_sweep import rows_to_score, silhouettes
from .criteria.table import picks_from, score_table
from .criteria.trial import Trial
from .data.seeds import as_generator
from .decision.count import count_groups
from .decision.levels import ALWAYS_TRIED
from .decision.notes import data_notes, outlier_notes
from .decision.outliers import outlying
from .decision.probe import PLANNED_FOR, found_range, probed
from .decision.scaling import better_scaled
from .decision.verdict import from_count, from_picks, wanted_ks
from .labeling import labeler
from .model import Model
from .options import DEFAULT_CRITERIA, check_choice, is_count, requested_criteria, requested_ks
from .partitions.opening import open_rows
from .progress import reporting, stage
from .result import Preview, Result
from .sweep.dataset import Dataset
from .sweep.sweep import finish, sample_size

PREVIEW_ROWS = 5000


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
        six are computed, and the answer comes from the valleys between clusters.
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
    asked, deciders = requested_ks(k), requested_criteria(criteria)
    names = deciders or DEFAULT_CRITERIA
    check_choice("metric", metric, ("euclidean", "cosine"))
    check_choice("scale", scale, (False, True, "auto"))
    if not is_count(n_init):
        raise ValueError(f"n_init must be a whole number from 1 up, not {n_init!r}.")
    rng, spherical = as_generator(random_state), metric == "cosine"
    usual = range(1, ALWAYS_TRIED + 1)
    planned = asked or usual

    rows = open_rows(
        X,
        centers=sum(planned),
        sample_weight=sample_weight,
        backend=backend,
        client=client,
        n_jobs=n_jobs,
    )
    with reporting(progress), rows as opened:
        stage("Reading")
        data = Dataset.read(opened.parts, opened.names, rng)
        scaled = better_scaled(data, spherical, rng) if scale == "auto" else bool(scale)
        data = data.viewed(scale=scaled, spherical=spherical)
        scored = (
            rows_to_score(data, len(planned), silhouette_sample) if "silhouette" in names else 0
        )

        stage("Searching")
        tried = around(planned if deciders else [*planned, *usual])
        top = max(asked or [PLANNED_FOR])
        sample = data.sample(sample_size(data, top), max(tried), rng)
        trial = Trial.of(data, sample.block, n_init, rng).fitted(tried)
        if asked is None:
            trial = probed(trial)
        elif asked[0] not in trial.fits:
            trial = _at_distinct_rows(trial.fitted(usual), asked[0])

        stage("Counting groups")
        count = None if deciders else count_groups(trial)
        ks = asked or (found_range(wanted_ks(count, trial)) if count else list(trial.fits))
        trial = trial.fitted(set(ks) - tried - set(trial.fits))
        ks = [k for k in ks if k in trial.fits] or [max(trial.fits)]

        stage("Fitting all rows")
        fits = finish(data, sample, {k: trial.fits[k] for k in ks})
        model = Model.of(data, fits)

        stage("Scoring")
        pool = sample
        if len(sample) < 2 * scored < 2 * data.survey.rows:
            pool = data.sample(2 * scored, ks[-1], rng)
        widths = silhouettes(data, pool, fits, scored, rng) if scored else None
        table = score_table(data, trial, fits, names, widths)
        shown = sample.head(PREVIEW_ROWS).on_host()

    picks = picks_from(table, trial, names)
    verdict = from_count(count, trial, ks) if count else from_picks(picks, ks)
    far = outlying(fits[verdict.best_k], trial.row_weight)
    outliers = np.flatnonzero(far[model.order(verdict.best_k)]).tolist()
    return Result(
        best_k=verdict.best_k,
        confidence=verdict.confidence,
        reason=verdict.reason,
        alternatives=verdict.alternatives,
        picks=picks,
        table=table,
        outlier_clusters=outliers,
        notes=[*verdict.notes, *outlier_notes(outliers), *data_notes(data, fits, asked)],
        backend=opened.backend,
        fallback=opened.fallback,
        rows=opened.parts.shape[0],
        model=model,
        labeler=labeler(X, opened, model, fits),
        preview=Preview(shown.rows.copy(), shown.weights, shown.inflation, data.survey.repeat),
    )


def _at_distinct_rows(trial: Trial, k: int) -> Trial:
    """Every k asked for exceeds the distinct rows. If those are few, they are the clusters."""
    if min(trial.inertias.values()) > 0:
        raise ValueError(f"X has fewer than {k} distinct rows, so k={k} cannot be fitted.")
    return trial
