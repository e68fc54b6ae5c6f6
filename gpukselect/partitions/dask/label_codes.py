"""Labels in a Dask collection, numbered from 0 without being gathered."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from dask.task_spec import TaskRef

from ...data.block import Array, label_dtype, to_host
from ...data.labelings import check_label_shape, check_lengths, number, refuse_missing
from ...data.source import as_array, is_lazy
from .collections import is_frame
from .dask_partitions import merge_tree
from .engine import Engine, Graph, open_engine

Census = tuple[list[int], Array, int | None]  # chunk lengths, distinct labels, first missing row


def lazy_labelings(labels: Any, client: Any) -> tuple[Array, list[int], bool]:
    """As `as_labelings`, and the codes are a Dask array."""
    single = False
    if is_lazy(labels):
        labels = _as_array(labels)
        labels = labels[:, 0] if labels.ndim == 2 and labels.shape[1] == 1 else labels
        check_label_shape(labels.shape)
        single = labels.ndim == 1
        if not single and np.isnan(labels.shape[0]):
            raise ValueError("labels must have the shape (labelings, rows), not (rows, labelings).")
    labelings = [labels] if single else [_as_array(labeling) for labeling in labels]
    for labeling in labelings:
        check_label_shape((1, *labeling.shape))
    with open_engine(client) as engine:
        censuses = _count(labelings, engine)
    rows = [sum(lengths) for lengths, _, _ in censuses]
    check_lengths(rows)
    check_label_shape((len(rows), rows[0]))
    for _, _, missing in censuses:
        if missing is not None:
            refuse_missing(missing)
    numbers, counts = zip(*(number(distinct) for _, distinct, _ in censuses), strict=True)
    dtype = label_dtype(max(counts))
    codes = [
        labeling.map_blocks(
            partial(_codes, distinct, own.astype(dtype)),
            chunks=(tuple(lengths),),
            meta=np.empty(0, dtype),
        )
        for labeling, own, (lengths, distinct, _) in zip(labelings, numbers, censuses, strict=True)
    ]
    return da.stack(codes), list(counts), single


def _as_array(labels: Any) -> Any:
    if not is_lazy(labels):
        return da.from_array(to_host(as_array(labels)), chunks=2**22, name=False)
    if not is_frame(labels):
        return labels
    return labels.map_partitions(_on_host, meta=_on_host(labels._meta))


def _count(labelings: Sequence[Any], engine: Engine) -> list[Census]:
    parts = [labeling.to_delayed() for labeling in labelings]
    graph = Graph([chunks[0] for chunks in parts])
    counted = [
        [graph.add("census", _census, TaskRef(chunk.key)) for chunk in chunks] for chunks in parts
    ]
    return engine.compute(graph, [merge_tree(graph, _joined, keys) for keys in counted])


def _on_host(chunk: Any) -> Array:
    return to_host(as_array(chunk))


def _census(chunk: Any) -> Census:
    labels = _on_host(chunk)
    missing = np.flatnonzero(pd.isna(labels))
    return [len(labels)], pd.unique(labels), int(missing[0]) if len(missing) else None


def _joined(first: Census, second: Census) -> Census:
    missing = first[2] if first[2] is not None or second[2] is None else sum(first[0]) + second[2]
    return first[0] + second[0], pd.unique(np.concatenate([first[1], second[1]])), missing


def _codes(distinct: Array, numbers: Array, chunk: Any) -> Array:
    return numbers[pd.Index(distinct).get_indexer(_on_host(chunk))]
