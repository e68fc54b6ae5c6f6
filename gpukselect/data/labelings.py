"""Labels from any clusterer, numbered from 0."""

from typing import Any, NoReturn

import numpy as np
import pandas as pd

from .block import Array, label_dtype, to_host
from .source import as_array


def as_labelings(labels: Any) -> tuple[Array, list[int], bool]:
    """(labelings, rows) codes, each labeling's number of clusters, and whether there was one."""
    if isinstance(labels, list | tuple) and len(labels) and np.ndim(labels[0]):
        labels = [to_host(as_array(labeling)) for labeling in labels]
        check_lengths([len(labeling) for labeling in labels])
    labels = to_host(as_array(labels))
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    check_label_shape(labels.shape)
    rows = np.atleast_2d(labels)
    codes, counts = np.empty(rows.shape, np.uint8), []
    for at, labeling in enumerate(rows):
        numbered, count = number(labeling)
        counts.append(count)
        codes = codes.astype(label_dtype(max(counts)), copy=False)
        codes[at] = numbered
    return codes, counts, labels.ndim == 1


def number(labeling: Array) -> tuple[Array, int]:
    """Each label's number, and how many numbers there are."""
    if labeling.dtype.kind in "iu" and labeling.min() >= 0 and labeling.max() < 256:
        return labeling, int(labeling.max()) + 1  # A number that no row has is an empty cluster.
    codes, names = pd.factorize(labeling)
    if codes.min() < 0:
        refuse_missing(int(codes.argmin()))
    return codes, len(names)


def refuse_missing(row: int) -> NoReturn:
    raise ValueError(f"labels has a missing value in row {row}, counting from 0.")


def check_label_shape(shape: tuple[int, ...]) -> None:
    if len(shape) not in (1, 2) or 0 in shape:
        raise ValueError(f"labels must have the shape (rows,) or (labelings, rows), not {shape}.")


def check_lengths(lengths: list[int]) -> None:
    if len(set(lengths)) > 1:
        raise ValueError(f"The labelings must be equally long, but have {lengths} labels.")


def check_count(codes: Array | None, rows: int) -> None:
    if codes is not None and codes.shape[1] != rows:
        raise ValueError(f"There are {codes.shape[1]} labels for {rows} rows of X.")
