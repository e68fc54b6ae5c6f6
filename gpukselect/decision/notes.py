"""Plain sentences about the data that bear on the answer."""

from collections.abc import Mapping, Sequence

from ..sweep.dataset import Dataset
from ..sweep.fit import Fit
from ..words import counted

DOMINANT = 0.95  # of the variance


def data_notes(data: Dataset, fits: Mapping[int, Fit], asked: Sequence[int] | None) -> list[str]:
    notes = []
    top, rows = max(fits), data.survey.rows
    cut = asked is not None and top < asked[-1]
    if cut and top >= rows:
        notes.append(f"The data has only {counted(rows, 'row')}, so the range stops at k = {top}.")
    elif cut and fits[top].inertia <= 1e-10 * data.variance.sum() * data.survey.moments.weight:
        distinct = "1 row is" if top == 1 else f"{top:,} rows are"
        notes.append(f"Only {distinct} distinct, so the range stops at k = {top}.")
    elif cut:
        notes.append(f"Too few rows are distinct for a larger k, so the range stops at k = {top}.")

    at, total = int(data.variance.argmax()), data.variance.sum()
    if (data.variance > 0).sum() > 1 and data.variance[at] > DOMINANT * total:
        name = repr(data.names[at]) if data.names else str(at)
        share = min(data.variance[at] / total, 0.999)
        notes.append(
            f"Column {name} holds {share:.1%} of the variance, so it all but decides the clusters. "
            "If it is an identifier, leave it out; if the units differ, scale the columns."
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
