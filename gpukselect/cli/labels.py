"""`--labels`, and the rows that `predict` prints."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..data.batch import Batch
from ..data.block import Array
from ..data.names import find_column
from ..io.formats import Files
from ..io.paths import PARQUET, format_suffix
from ..io.sheet import Sheet
from ..io.writing import LabelledRows
from ..messages.words import counted
from ..result.model import Model
from .outputs import say

Columns = Callable[[Batch, int], dict[str, pa.Array]]


def as_column(labels: Array) -> pa.Array:
    """A row with no label gets an empty cell."""
    return pa.array(labels, mask=labels < 0)


def write_labels(
    path: Path | None, files: Files, model: Model, columns: Columns, client: Any = None
) -> None:
    """To standard output if there is no path. `columns` gives a batch's, from its first row."""
    percent, categories = model.preparation.percent, model.preparation.categories
    numeric = [name for name in model.fields if name not in categories]
    rows = LabelledRows(
        files.sheets, partial(_label, columns, percent), find_column, numeric, percent
    )
    split = len(files.sheets) > 1 and all(sheet.rows is not None for sheet in files.sheets)
    if path and client and split and format_suffix(path) in PARQUET:
        from ..partitions.dask.sheets import on_workers

        rows.write_parts(path, partial(on_workers, client))
        return
    changed = rows.write(path) if path else rows.print(sys.stdout.buffer)
    sys.stdout.flush()
    if changed:
        say(
            f"Put a ' before {counted(changed, 'cell')} that a spreadsheet would run as a formula. "
            "Parquet keeps such text as it is."
        )


def _label(
    columns: Columns, percent: float, cells: Any, sheet: Sheet, first: int, start: int
) -> dict[str, pa.Array]:
    return columns(Batch.of(cells, sheet, first, percent), start)
