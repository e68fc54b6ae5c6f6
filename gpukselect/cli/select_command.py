"""`gpukselect select`: files in, the answer out."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..data.batch import Batch
from ..io.formats import Files
from ..messages.words import counted, listed
from ..result.result import Result, load
from ..select import select_k
from .labels import as_column, write_labels
from .outputs import Outputs, say


def select_from_files(
    files: Files, previous: Path | None, options: Mapping[str, Any], outputs: Outputs
) -> None:
    result = select_k(files, previous=load(previous) if previous else None, **options)
    say(_used(result, files))
    if outputs.json:  # Otherwise the summary has these.
        say(*filter(None, [result.preparation_summary, *result.notes]))
    columns = partial(_cluster_column, result.labeler, result.best_k)
    labels = partial(write_labels, files=files, model=result.model, columns=columns)
    outputs.deliver(result, partial(labels, client=options["client"]))


def _used(result: Result, files: Files) -> str:
    names = [own.column for own in result.model.preparation.uses if own.use == "clustered"]
    text = f"Using {counted(result.rows, 'row')} and {counted(result.model.width, 'column')}"
    text += f" ({listed(names, 4)})" if result.columns else ""
    if (count := len({sheet.file.name for sheet in files.sheets})) > 1:
        text += f" from {count:,} files"
    return f"{text}, weighted by {files.weights}." if files.weights else f"{text}."


def _cluster_column(labeler: Any, k: int, batch: Batch, start: int) -> dict[str, pa.Array]:
    return {"cluster": as_column(labeler.of_batch(k, batch, start))}
