"""Plain sentences about the data that bear on the answer."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..kmeans.dataset import Dataset
from ..kmeans.fit import Fit
from ..messages.words import counted, listed

DOMINANT = 0.95  # of the variance
MOST_DOMINANT = 4  # columns


def data_notes(data: Dataset, fits: Mapping[int, Fit], asked: Sequence[int] | None) -> list[str]:
    notes = []
    top, rows = max(fits), data.stats.rows
    cut = asked is not None and top < asked[-1]
    if cut and top >= rows:
        notes.append(f"The data has only {counted(rows, 'row')}, so the range stops at k = {top}.")
    elif cut and fits[top].inertia <= 1e-10 * data.variance.sum() * data.stats.moments.weight:
        distinct = "1 row is" if top == 1 else f"{top:,} rows are"
        notes.append(f"Only {distinct} distinct, so the range stops at k = {top}.")
    elif cut:
        notes.append(f"Too few rows are distinct for a larger k, so the range stops at k = {top}.")

    return notes + _dominance_notes(data)


def _dominance_notes(data: Dataset) -> list[str]:
    """Name the columns that hold nearly all the variance, if they are a few among more."""
    order, varying = np.argsort(-data.variance), int(np.count_nonzero(data.variance))
    shares = data.variance[order].cumsum() / (data.variance.sum() or 1)
    count = int(np.searchsorted(shares, DOMINANT, "right")) + 1
    if count > min(MOST_DOMINANT, varying // 2):
        return []
    names = listed(
        [repr(data.names[at]) if data.names else str(at) for at in sorted(order[:count])]
    )
    share = f"{min(shares[count - 1], 0.999):.1%} of the variance"
    finding = (
        f"Column {names} holds {share}, so it all but decides the clusters. If it is an identifier"
        if count == 1
        else f"Columns {names} hold {share}, so they all but decide the clusters. If one is noise"
    )
    return [f"{finding}, leave it out; if the units differ, scale the columns."]


def outlier_notes(clusters: Sequence[int]) -> list[str]:
    if not clusters:
        return []
    if len(clusters) == 1:
        return [f"Cluster {clusters[0]} holds only outlying rows. Check them for errors."]
    return [
        f"Clusters {', '.join(map(str, clusters))} hold only outlying rows. Check them for errors."
    ]
