"""The first call of `describe` and of `report` on a large result.

usage: python -m benchmarks.explaining [ROWS]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import gpukselect

from .datasets import groups
from .timing import show, timed


def customers(rows):
    """One cloud with long tails and a category, so that the report has alternatives to show."""
    rng = np.random.default_rng(0)
    habits = rng.standard_normal((rows, 3), np.float32) @ rng.normal(0, 0.6, (3, 12)).astype("f4")
    amounts = np.exp(habits + 0.5 * rng.standard_normal((rows, 12), np.float32))
    plan = pd.Categorical.from_codes((habits[:, 0] > 0).astype(np.int8), ["Basic", "Plus"])
    return pd.DataFrame(amounts, columns=list("abcdefghijkl")).assign(plan=plan)


def times(name, X, folder):
    result = gpukselect.select_k(X)
    result.report(folder / "report.html")  # This imports and compiles.
    # A result remembers its descriptions, and a copy of it does not.
    return {
        "data": name,
        "k shown": 1 + len(result.alternatives),
        "describe s": timed(lambda: replace(result).describe())[0],
        "examples s": timed(lambda: replace(result).examples())[0],
        "report s": timed(lambda: replace(result).report(folder / "report.html"))[0],
    }


def main():
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000
    with tempfile.TemporaryDirectory() as folder:
        table = times("table, 13 columns", customers(rows), Path(folder))
        array = times("array, 16 columns", groups(rows, 16, neat=False), Path(folder))
    show(f"Explaining a result on {rows:,} rows", [table, array])


if __name__ == "__main__":
    main()
