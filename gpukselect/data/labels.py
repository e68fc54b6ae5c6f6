"""Labels from any clusterer, numbered from 0."""

from typing import Any

import numpy as np
import pandas as pd

from .block import Array, to_host
from .source import as_array


def as_labelings(labels: Any) -> tuple[Array, list[int], bool]:
    """(labelings, rows) codes, each labeling's number of clusters, and whether there was one."""
    if isinstance(labels, list | tuple) and len(labels) and np.ndim(labels[0]):
        labels = [to_host(as_array(labeling)) for labeling in labels]
    labels = to_host(as_array(labels))
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim not in (1, 2) or labels.size == 0:
        raise ValueError(
            f"labels must have the shape (rows,) or (labelings, rows), not {labels.shape}."
        )
    rows = np.atleast_2d(labels)
    codes, counts = np.empty(rows.shape, np.uint8), []
    for at, labeling in enumerate(rows):
        numbered, count = _number(labeling)
        if count > 256:
            codes = codes.astype(np.int32, copy=False)
        codes[at] = numbered
        counts.append(count)
    return codes, counts, labels.ndim == 1


def _number(labeling: Array) -> tuple[Array, int]:
    if labeling.dtype.kind in "iu" and labeling.min() >= 0 and labeling.max() < 256:
        return labeling, int(labeling.max()) + 1  # A number that no row has is an empty cluster.
    codes, names = pd.factorize(labeling)
    if codes.min() < 0:
        raise ValueError(f"labels has a missing value in row {codes.argmin()}, counting from 0.")
    return codes, len(names)
