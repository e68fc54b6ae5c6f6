"""Plain sentences about the data that bear on the answer."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..kmeans.dataset import CheckedRows
from ..kmeans.fit import Fit
from ..kmeans.sparse_sweep import Projection
from ..messages.words import counted, listed

DOMINANT = 0.95  # of the variance
MOST_DOMINANT = 4  # columns


def data_notes(
    data: CheckedRows, fits: Mapping[int, Fit], asked: Sequence[int] | None
) -> list[str]:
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


def _dominance_notes(data: CheckedRows) -> list[str]:
    """Name the columns that hold nearly all the variance, if they are a few among more."""
    order, varying = np.argsort(-data.variance), int(np.count_nonzero(data.variance))
    shares = data.variance[order].cumsum() / (data.variance.sum() or 1)
    count = int(np.searchsorted(shares, DOMINANT, "right")) + 1
    if count > min(MOST_DOMINANT, varying // 2) or (data.space.scale != 1).any():
        return []
    places = data.space.input_places(np.sort(order[:count]))
    names = listed([repr(data.names[at]) if data.names else str(at) for at in places])
    share = f"{min(shares[count - 1], 0.999):.1%} of the variance"
    finding = (
        f"Column {names} holds {share}, so it all but decides the clusters. If it is an identifier"
        if count == 1
        else f"Columns {names} hold {share}, so they all but decide the clusters. If one is noise"
    )
    return [f"{finding}, leave it out; if the units differ, scale the columns."]


def sparse_notes(projection: Projection, weighed: bool) -> list[str]:
    """`weighed` says whether the rule decided, and so has given figures of its own."""
    notes = []
    if empty := projection.data.empty:
        notes.append(
            f"{counted(empty, 'row')} had only zeros, and so no direction. Such a row gets a "
            "label, but has no effect on the clusters and is not counted in their sizes."
        )
    if weighed and projection.directions < min(projection.data.parts.shape):
        notes.append(
            f"k was chosen in the {projection.directions} leading directions of the sparse rows, "
            "to which the reason's figures refer. Labels and distances use every column."
        )
    return notes


def outlier_notes(clusters: Sequence[int]) -> list[str]:
    if not clusters:
        return []
    if len(clusters) == 1:
        return [f"Cluster {clusters[0]} holds only outlying rows. Check them for errors."]
    return [
        f"Clusters {', '.join(map(str, clusters))} hold only outlying rows. Check them for errors."
    ]
