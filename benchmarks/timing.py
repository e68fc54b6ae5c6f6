"""Timing and tables that the benchmarks share."""

import time

import numpy as np
import pandas as pd


def timed(function, repeats=3, wait=lambda: None):
    """The median seconds of warm calls, and the last result. `wait` lets a device finish."""
    seconds = []
    for _ in range(repeats):
        wait()
        start = time.perf_counter()
        result = function()
        wait()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def show(title, rows):
    table = pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format, na_rep="")
    print(f"\n{title}\n{table}", flush=True)
