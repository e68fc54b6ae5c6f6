"""`gpukselect predict`: label new rows with a saved model."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..data.batch import Batch
from ..data.block import to_host
from ..io.formats import Files
from ..result import predict
from ..result.new_rows import Reader, UnlikeFittedRows
from ..result.result import load
from .labels import as_column, write_labels
from .outputs import say, write


def predict_files(
    model: Path,
    files: Files,
    k: int | None,
    distances: bool,
    options: Mapping[str, Any],
    target: Path | None,
) -> None:
    result = load(model)
    k = len(result.profile(k))  # A k that was not fitted is refused now.
    reader, limit = Reader(result.model, k, fills=True, checked=True), result.usual_distance(k)

    def columns(batch: Batch, start: int) -> dict[str, pa.Array]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UnlikeFittedRows)
            block = reader(batch, start)
        say(*(f"Warning: {warning.message}" for warning in caught))
        added = {
            "cluster": as_column(to_host(predict.labeller(reader, **options).over_block(block)))
        }
        if distances:
            found = to_host(predict.measurer(reader, **options).over_block(block))
            added["distance"] = pa.array(found, mask=np.isnan(found))
            added["unusual"] = pa.array(found > limit, mask=np.isnan(found))
        return added

    say(*files.notes)
    if target is None:
        write_labels(None, files, result.model, columns)
    write(target, lambda path: write_labels(path, files, result.model, columns))
