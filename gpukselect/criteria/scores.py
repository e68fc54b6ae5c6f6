"""The table of scores, and each criterion's own pick from it."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ..kmeans.dataset import CheckedRows
from ..kmeans.fit import Fit
from ..kmeans.sample_fits import SampleFits
from .bic import bic
from .calinski_harabasz import calinski_harabasz
from .davies_bouldin import davies_bouldin
from .elbow import elbow
from .gap import gap_pick, gaps
from .registry import CRITERIA, Criterion
from .silhouette_sweep import Scores
from .stability import stabilities, stability_pick


def score_table(
    data: CheckedRows,
    sample_fits: SampleFits,
    fits: Mapping[int, Fit],
    names: Sequence[str],
    silhouettes: Scores | None,
) -> pd.DataFrame:
    ks, unit, observations = list(fits), data.space.unit, data.stats.observations
    weight = data.stats.moments.weight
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
        columns = data.space.input_width
        table["bic"] = [bic(fit, observations, unit, columns) for fit in fits.values()]
    if "gap" in names:
        table["gap"], table["gap_se"] = gaps(sample_fits, ks, observations)
    if "stability" in names:
        table["stability"] = stabilities(sample_fits, ks)
    return pd.DataFrame(table, index=pd.Index(ks, name="k"))


def picks_from(
    table: pd.DataFrame, sample_fits: SampleFits, names: Sequence[str]
) -> dict[str, int]:
    """A criterion with no value at any k has no pick."""
    valued = (CRITERIA[name] for name in names if table[CRITERIA[name].column].notna().any())
    return {criterion.name: int(_pick(criterion, table, sample_fits)) for criterion in valued}


def _pick(criterion: Criterion, table: pd.DataFrame, sample_fits: SampleFits) -> int:
    scores = table[criterion.column]
    match criterion.pick:
        case "highest":
            return scores.idxmax()
        case "lowest":
            return scores.idxmin()
        case "first within an error":
            return gap_pick(scores, table[f"{criterion.column}_se"])
        case "last near the top":
            return stability_pick(scores)
    # An elbow is read off the sample's curve, which goes on past both ends of the range.
    distances = {k: fit.distances.sum() for k, fit in sample_fits.fits.items()}
    curve = sample_fits.inertias if criterion.column == "inertia" else distances
    return elbow(curve, table.index.tolist())
