"""`select_k`: fit every k, score each, and name the best."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from .criteria.calinski_harabasz import calinski_harabasz
from .criteria.davies_bouldin import davies_bouldin
from .criteria.elbow import LOOK_AHEAD, elbow
from .criteria.silhouette_sweep import rows_to_score, silhouettes
from .data.seeds import as_generator
from .labeling import labeler
from .model import Model
from .options import check_choice, is_count, requested_ks
from .partitions.opening import open_rows
from .progress import reporting, stage
from .result import Preview, Result
from .sweep.dataset import Dataset
from .sweep.sweep import finish, fit_sample, sample_size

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
    """Fit k-means at every k, score each, and name the best."""
    asked = requested_ks(k) or list(range(1, 21))
    names = list(
        criteria or ["elbow", "distortion", "silhouette", "davies_bouldin", "calinski_harabasz"]
    )
    check_choice("metric", metric, ("euclidean", "cosine"))
    check_choice("scale", scale, (False, True, "auto"))
    if not is_count(n_init):
        raise ValueError(f"n_init must be a whole number from 1 up, not {n_init!r}.")
    rng = as_generator(random_state)
    spherical = metric == "cosine"

    rows = open_rows(
        X,
        centers=sum(asked),
        sample_weight=sample_weight,
        backend=backend,
        client=client,
        n_jobs=n_jobs,
    )
    with reporting(progress), rows as opened:
        stage("Reading")
        data = Dataset.read(opened.parts, opened.names, rng)
        data = data.viewed(scale=scale is True, spherical=spherical)
        scored = rows_to_score(data, len(asked), silhouette_sample) if "silhouette" in names else 0

        stage("Searching")
        sample = data.sample(sample_size(data.survey.rows, asked[-1]), asked[-1], rng)
        nearby = {max(1, k + step) for k in asked for step in range(-1, LOOK_AHEAD + 1)}
        trial = fit_sample(
            opened.parts.backend, sample.block, nearby, n_init, rng, spherical=spherical
        )
        ks = [k for k in asked if k in trial] or [max(trial, default=1)]

        stage("Fitting all rows")
        fits = finish(data, sample, {k: trial[k] for k in ks})

        stage("Scoring")
        unit, weight = data.space.unit, data.survey.moments.weight
        table = {
            "inertia": [fit.inertia * unit**2 for fit in fits.values()],
            "distortion": [fit.distances.sum() * unit / weight for fit in fits.values()],
        }
        if scored:
            pool = sample
            if len(sample) < 2 * scored < 2 * data.survey.rows:
                pool = data.sample(2 * scored, asked[-1], rng)
            scores = silhouettes(data, pool, fits, scored, rng)
            table["silhouette"] = list(scores.means.values())
            table["silhouette_se"] = list(scores.errors.values())
        if "davies_bouldin" in names:
            table["davies_bouldin"] = [davies_bouldin(fit) for fit in fits.values()]
        if "calinski_harabasz" in names:
            count = data.survey.observations
            table["calinski_harabasz"] = [calinski_harabasz(fit, count) for fit in fits.values()]
        model = Model.of(data, fits)
        shown = sample.head(PREVIEW_ROWS).on_host()

    frame = pd.DataFrame(table, index=pd.Index(list(fits), name="k"))
    picks = {"elbow": elbow({k: fit.inertia for k, fit in trial.items()}, fits)}
    if "distortion" in names:
        picks["distortion"] = elbow({k: fit.distances.sum() for k, fit in trial.items()}, fits)
    for name, sign in ("silhouette", 1), ("davies_bouldin", -1), ("calinski_harabasz", 1):
        if name in frame and frame[name].notna().any():
            picks[name] = int((sign * frame[name]).idxmax())
    return Result(
        best_k=picks["elbow"],
        confidence="low",
        reason=f"Inertia stops falling sharply after k = {picks['elbow']}.",
        alternatives=sorted(set(picks.values()) - {picks["elbow"]}),
        picks=picks,
        table=frame,
        outlier_clusters=[],
        notes=[],
        backend=opened.backend,
        fallback=opened.fallback,
        rows=opened.parts.shape[0],
        model=model,
        labeler=labeler(X, opened, model, fits),
        preview=Preview(shown.rows.copy(), shown.weights, shown.inflation, data.survey.repeat),
    )
