"""Parquet and .npy files too large to load: choose their columns, and label them in batches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..io.binary import array_names, map_array, parquet_sheet, with_folder_columns
from ..io.choice import choose_columns, describe, requested_columns
from ..io.paths import PARQUET
from ..io.request import Request
from ..io.sheet import unique_names
from ..io.writing import label_name
from ..messages.words import listed
from ..partitions.catalog import as_stored, decoded_bytes
from ..partitions.stored import Stored, complete_rows

LARGE_BYTES = 2**29
JUDGED_GROUPS = 32  # row groups, spread over the files, by whose first rows columns are chosen
JUDGED_ROWS = 1024


def is_large(files: Sequence[Path]) -> bool:
    suffixes = {file.suffix.lower() for file in files}
    if suffixes == {".npy"}:
        return sum(file.stat().st_size for file in files) > LARGE_BYTES
    with suppress(pa.ArrowException, OSError):  # The usual reader names a broken file's fault.
        return suffixes <= set(PARQUET) and sum(map(_decoded_bytes, files)) > LARGE_BYTES
    return False


def _decoded_bytes(file: Path) -> int:
    metadata = pq.read_metadata(file)
    return sum(decoded_bytes(metadata.row_group(at)) for at in range(metadata.num_row_groups))


def open_large(
    files: Sequence[Path], request: Request, client: Any = None
) -> tuple[Stored, list[str]]:
    """The complete rows of the columns in use, and notes. This reads the files once."""
    arrays = files[0].suffix.lower() == ".npy"
    names, weights, left_out = (_array_columns if arrays else _parquet_columns)(files, request)
    stored = as_stored(files, [*names, *weights])
    by_name = {field.name: field for field in stored.fields}
    fields, weight = [by_name[name] for name in names], by_name[weights[0]] if weights else None
    stored = replace(stored, fields=fields, weights=weight, named=True)

    parts = stored.split()
    counts = client.gather(client.map(_count, parts, pure=False)) if client else map(_count, parts)
    total, stored = stored.shape[0], replace(stored, complete=list(counts))
    rows, columns = stored.shape
    if rows == 0:
        raise ValueError("Every row has a missing value. Use --exclude or --columns.")
    notes = [f"Streaming {rows:,} rows and {columns:,} columns ({listed(names, 4)}) from disk."]
    if left_out:
        notes.append(f"Left out {describe(left_out)}, judging by a sample of the rows.")
    if rows < total:
        notes.append(f"Left out {total - rows:,} of the rows for missing values.")
    return stored, notes


def _array_columns(
    files: Sequence[Path], request: Request
) -> tuple[list[str], list[str], dict[str, str]]:
    names, weights = requested_columns(request, array_names(map_array(files[0])), str(files[0]))
    if not names:
        raise ValueError(f"{files[0]} has no column left to cluster.")
    return names, weights, {}


def _parquet_columns(
    files: Sequence[Path], request: Request
) -> tuple[list[str], list[str], dict[str, str]]:
    groups = [(file, at) for file in files for at in range(pq.read_metadata(file).num_row_groups)]
    heads = []
    for path, group in groups[:: -(-len(groups) // JUDGED_GROUPS)]:
        with pq.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file:
            batches = islice(file.iter_batches(JUDGED_ROWS, [group]), 1)
            heads += [pa.Table.from_batches([batch]) for batch in batches]
    table = pa.concat_tables(heads, promote_options="permissive")
    spelling = dict(zip(unique_names(table.column_names), table.column_names, strict=True))

    # Row numbers show only in consecutive rows, and what is constant only in rows far apart.
    counters = {}
    with suppress(ValueError):
        reasons = choose_columns([parquet_sheet(files[0], heads[0])], request).left_out
        counters = {name: why for name, why in reasons.items() if why == "identifier"}
    request = replace(request, exclude=[*request.exclude, *counters])
    choice = choose_columns([parquet_sheet(files[0], table)], request)
    weights = [spelling[choice.weights]] if choice.weights else []
    return [spelling[name] for name in choice.columns], weights, counters | choice.left_out


def _count(part: Stored) -> int:
    """One shard's complete rows. Faults are caught here, where the file's own row is known."""
    (shard,), count = part.shards, 0
    names = [*(part.names or ()), *(part.weights.names if part.weights else ())]
    first = shard.first
    for matrix in part.matrices():
        bad = np.isinf(matrix)
        if part.weights:
            bad[:, -1] |= matrix[:, -1] < 0
        if bad.any():
            row, column = divmod(int(bad.argmax()), len(names))
            value = matrix[row, column]
            raise ValueError(
                f'{shard.path}, row {first + row + 1}, column "{names[column]}": '
                + ("the value is infinite." if np.isinf(value) else f"{value:g} is no weight.")
            )
        count += int(complete_rows(matrix).sum())
        first += len(matrix)
    return count


def labelled_tables(stored: Stored, predict: Callable[[np.ndarray], Any]) -> Iterator[pa.Table]:
    """The files' rows with a cluster column, in batches of one schema."""
    parts = stored.split()
    firsts = {part.shards[0].path: part for part in parts}.values()
    shapes = [next(_cells(part, 1)).slice(0, 0) for part in firsts]
    empty = pa.concat_tables(shapes, promote_options="permissive").replace_schema_metadata()
    name = label_name(empty.column_names)
    for part in parts:
        labels = np.concatenate([_labels(part, matrix, predict) for matrix in part.matrices()])
        for cells in _cells(part, part.block_rows):
            own, labels = np.split(labels, [len(cells)])
            table = pa.concat_tables([empty, cells], promote_options="permissive")
            yield table.append_column(name, pa.array(own, mask=own < 0))


def _labels(part: Stored, matrix: np.ndarray, predict: Callable[[np.ndarray], Any]) -> np.ndarray:
    labels, kept = np.full(len(matrix), -1, np.int32), complete_rows(matrix)
    if kept.any():
        labels[kept] = predict(matrix[kept, : part.shape[1]])
    return labels


def _cells(part: Stored, size: int) -> Iterator[pa.Table]:
    (shard,) = part.shards
    for batch in shard.batches(size):
        yield with_folder_columns(pa.Table.from_batches([batch]), Path(shard.path))
