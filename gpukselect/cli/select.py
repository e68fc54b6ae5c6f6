"""`gpukselect select`: files in, the answer out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..files.labels import write_labels
from ..files.request import Format, Request
from ..files.rows import read_rows
from ..select import select_k
from .outputs import Outputs, say


def select_from_files(
    files: Sequence[Path],
    form: Format,
    request: Request,
    options: Mapping[str, Any],
    outputs: Outputs,
) -> None:
    rows = read_rows(files, form, request)
    say(*rows.notes)
    on_disk = isinstance(rows.values, np.memmap)
    table = rows.values if on_disk else pd.DataFrame(rows.values, columns=rows.columns, copy=False)
    result = select_k(table, sample_weight=rows.weights, **options)
    outputs.deliver(result, lambda path: write_labels(path, rows, np.asarray(result.labels)))
