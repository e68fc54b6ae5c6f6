"""The table of scores, and each criterion's own pick from it."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ..sweep.dataset import Dataset
from ..sweep.fit import Fit
from .bic import bic
from .calinski_harabasz import calinski_harabasz
from .davies_bouldin import davies_bouldin
from .elbow import elbow
from .gap import gap_pick, gaps
from .silhouette_sweep import Scores
from .stability import stabilities, stability_pick
from .trial import Trial


def score_table(
    data: Dataset,
    trial: Trial,
    fits: Mapping[int, Fit],
    names: Sequence[str],
    silhouettes: Scores | None,
) -> pd.DataFrame:
    ks, unit, observations = list(fits), data.space.unit, data.survey.observations
    weight = data.survey.moments.weight
    table: dict[str, Any] = {
        "inertia": [fit.inertia * unit**2 for fit in fits.values()],
        "distortion": [fit.distances.sum() * unit / weight for fit in fits.values()],
    }
    if silhouettes is not None:
        table["silhouette"] = [silhouettes.means[k] for k in ks]
        table["silhouette_se"] = [silhouettes.errors[k] for k in ks]
    if "davies_bouldin" in names:
        table["davies_bouldin"] = [davies_bouldin(fit) for fit in fits.values()]
    if "calinski_harabasz" in names:
        table["calinski_harabasz"] = [calinski_harabasz(f, observations) for f in fits.values()]
    if "bic" in names:
        table["bic"] = [bic(fit, observations, unit) for fit in fits.values()]
    if "gap" in names:
        table["gap"], table["gap_se"] = gaps(trial, ks, observations)
    if "stability" in names:
        table["stability"] = stabilities(trial, ks)
    return pd.DataFrame(table, index=pd.Index(ks, name="k"))


def picks_from(table: pd.DataFrame, trial: Trial, names: Sequence[str]) -> dict[str, int]:
    """A criterion with no value at any k has no pick."""
    ks = table.index.tolist()
    distances = {k: fit.distances.sum() for k, fit in trial.fits.items()}
    # The elbows read the trial's curves, which go on past both ends of the range.
    rules = {
        "elbow": lambda: elbow(trial.inertias, ks),
        "distortion": lambda: elbow(distances, ks),
        "silhouette": lambda: table["silhouette"].idxmax(),
        "davies_bouldin": lambda: table["davies_bouldin"].idxmin(),
        "calinski_harabasz": lambda: table["calinski_harabasz"].idxmax(),
        "bic": lambda: table["bic"].idxmin(),
        "gap": lambda: gap_pick(table["gap"], table["gap_se"]),
        "stability": lambda: stability_pick(table["stability"]),
    }
    valued = (name for name in names if name == "elbow" or table[name].notna().any())
    return {name: int(rules[name]()) for name in valued}
