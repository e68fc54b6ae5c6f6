"""Reading and preparing tables, beside Arrow's readers and scikit-learn's pipeline.

usage: python -m benchmarks.tables [reading] [preparing]
"""

import os
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.json
import pyarrow.parquet
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from gpukselect import select_k
from gpukselect.data.choice import Request
from gpukselect.partitions.opening import open_rows

from .timing import show, timed

AMOUNTS = [f"amount{at}" for at in range(6)]


def customers(rows):
    """Six groups in 20 columns: long tails, flags, counts and plain numbers, with blanks."""
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 6, rows)

    def trait():
        return rng.normal(0, 1.5, 6)[groups] + rng.standard_normal(rows)

    columns = {name: np.exp(0.7 * trait() + 5).round(2) for name in AMOUNTS}
    columns |= {f"flag{at}": (trait() > 0).astype(np.int64) for at in range(3)}
    columns |= {f"count{at}": (10 * trait() + 50).astype(np.int64) for at in range(3)}
    columns |= {f"score{at}": trait().round(4) for at in range(8)}
    for name in "amount0", "amount1", "score0", "score1":
        columns[name][rng.random(rows) < 0.03] = np.nan
    return pd.DataFrame(columns, copy=False)


def read(path):
    """Up to the checked matrix of the chosen columns."""
    with open_rows(path, centers=1, request=Request(), backend="numpy"):
        pass


def reading():
    frame = customers(1_000_000)
    frame["town"] = np.random.default_rng(0).choice(["Oslo", "Lyon", "Porto"], len(frame))
    table = pa.table(frame)
    formats = {
        "csv": (partial(pyarrow.csv.write_csv, table), pyarrow.csv.read_csv),
        "parquet": (partial(pyarrow.parquet.write_table, table), pyarrow.parquet.read_table),
        "feather": (partial(pyarrow.feather.write_feather, table), pyarrow.feather.read_table),
        "jsonl": (partial(frame.to_json, orient="records", lines=True), pyarrow.json.read_json),
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for suffix, (write, theirs) in formats.items():
            write(path := Path(folder) / f"rows.{suffix}")
            os.sync()  # or the disk's work would count against whoever comes first
            ours, arrow = (timed(partial(call, path), 7)[0] for call in (read, theirs))
            rows.append({"format": suffix, "ours s": ours, "Arrow s": arrow, "ratio": ours / arrow})
    show("Reading 1,000,000 rows of 21 mixed columns", rows)


def preparing():
    frame = customers(10_000_000)
    call = partial(select_k, backend="numpy", progress=False)
    call(frame[:50_000])
    ours, result = timed(partial(call, frame))
    tracemalloc.start()
    call(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    allowed = frame.memory_usage().sum() / 4 + len(frame) * len(result.table) + 300e6

    logs = make_pipeline(SimpleImputer(strategy="median"), FunctionTransformer(np.log1p))
    filled = make_column_transformer((logs, AMOUNTS), remainder=SimpleImputer(strategy="median"))
    theirs, prepared = timed(
        partial(make_pipeline(filled, StandardScaler()).fit_transform, frame), 1
    )
    as_table = pd.DataFrame(np.asfortranarray(prepared), copy=False)
    on_table, _ = timed(partial(call, as_table, scale=False))
    del as_table
    on_array, _ = timed(partial(call, np.ascontiguousarray(prepared)))
    times = {"whole call s": ours, "pipeline alone s": theirs}
    times |= {"on a prepared table s": on_table, "on a prepared array s": on_array}
    memory = {"peak MB": peak / 1e6, "allowed MB": allowed / 1e6}
    show("The default call on 10,000,000 rows of 20 mixed columns", [times | memory])


SECTIONS = {"reading": reading, "preparing": preparing}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
