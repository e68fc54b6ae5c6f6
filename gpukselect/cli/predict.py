"""`gpukselect predict`: label new rows with a saved model."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..files.binary import array_names, map_array
from ..files.labels import print_labels, write_labels
from ..files.request import Format, Request
from ..files.rows import read_rows
from ..result import load
from .outputs import say, write


def predict_files(
    model: Path,
    files: Sequence[Path],
    form: Format,
    options: Mapping[str, Any],
    target: Path | None,
) -> None:
    result = load(model)
    if options["k"] is not None:  # Refuse a k that was not fitted before the files are read.
        result.centers_for(options["k"])
    columns: Sequence[str] = result.columns or ()
    if not columns and files[0].suffix.lower() == ".npy":
        columns = array_names(map_array(files[0]))
    rows = read_rows(files, form, Request(columns))
    say(*rows.notes)
    labels = np.asarray(result.predict(rows.values, **options))
    if target is None:
        print_labels(sys.stdout.buffer, rows, labels)
        sys.stdout.flush()
    write(target, lambda path: write_labels(path, rows, labels))
