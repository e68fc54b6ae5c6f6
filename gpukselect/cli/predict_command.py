"""`gpukselect predict`: label new rows with a saved model."""

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..io.binary import array_names, map_array
from ..io.file_rows import read_rows
from ..io.request import Format, Request
from ..io.writing import print_labels, print_tables, write_labels, write_tables
from ..result.result import load
from .large import is_large, labelled_tables, open_large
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
    if is_large(files):
        stored, notes = open_large(files, Request(columns))
        say(*notes)
        tables = labelled_tables(stored, partial(result.predict, **options))
        if target is None:
            print_tables(sys.stdout.buffer, tables)
            sys.stdout.flush()
        write(target, lambda path: write_tables(path, tables))
        return
    rows = read_rows(files, form, Request(columns))
    say(*rows.notes)
    labels = np.asarray(result.predict(rows.values, **options))
    if target is None:
        print_labels(sys.stdout.buffer, rows, labels)
        sys.stdout.flush()
    write(target, lambda path: write_labels(path, rows, labels))
