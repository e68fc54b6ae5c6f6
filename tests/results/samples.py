"""Data and results that these tests share."""

from dataclasses import replace

import numpy as np

NAMES = ["<script>alert(1)</script>", "$x_$", "size"]
QUICK = ["elbow"]


def groups(columns=3):
    """Groups of 30, 90 and 60 rows, in that order."""
    centers = np.resize([[2, 2, 22], [22, 2, 2], [12, 22, 12]], (columns, 3)).T
    return np.repeat(centers, [30, 90, 60], axis=0) + np.random.default_rng(0).normal(
        size=(180, columns)
    )


def with_every_score(result):
    """The result with all the columns that a table can have, NaN and infinity among them."""
    rising = np.arange(len(result.table), dtype=float)
    table = result.table.assign(
        davies_bouldin=[np.nan, 1, 0.2, np.inf, 2, 3],
        calinski_harabasz=[np.nan, 5, np.inf, 7, 6, 5],
        bic=[9e12, 5, -np.inf, 1, 2, 3],
        gap=rising,
        gap_se=[0.1, 0.1, np.nan, np.inf, 0.1, 0.1],
        stability=[np.nan, *1 / rising[1:]],
    )
    others = ["distortion", "davies_bouldin", "calinski_harabasz", "bic", "gap", "stability"]
    return replace(result, table=table, picks={**result.picks, **dict.fromkeys(others, 3)})
