"""`gpukselect select`: files in, the answer out."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..io.file_rows import read_rows
from ..io.request import Format, Request
from ..io.writing import write_labels, write_tables
from ..select import select_k
from .large import is_large, labelled_tables, open_large
from .outputs import Outputs, say


def select_from_files(
    files: Sequence[Path],
    form: Format,
    request: Request,
    options: Mapping[str, Any],
    outputs: Outputs,
) -> None:
    if is_large(files):
        stored, notes = open_large(files, request, options.get("client"))
        say(*notes)
        result = select_k(stored, **options)
        predict = partial(result.predict, n_jobs=options.get("n_jobs"))
        outputs.deliver(result, lambda path: write_tables(path, labelled_tables(stored, predict)))
        return
    rows = read_rows(files, form, request)
    say(*rows.notes)
    on_disk = isinstance(rows.values, np.memmap)
    table = rows.values if on_disk else pd.DataFrame(rows.values, columns=rows.columns, copy=False)
    result = select_k(table, sample_weight=rows.weights, **options)
    outputs.deliver(result, lambda path: write_labels(path, rows, np.asarray(result.labels)))
