"""Data and results that these tests share."""

from dataclasses import replace

import numpy as np
import pandas as pd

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


def customers(rows=900):
    """Three kinds of customer, with every kind of column. The first five are for clustering."""
    rng = np.random.default_rng(0)
    kind = rng.choice(3, rows, p=[0.5, 0.3, 0.2])

    def chance(*by_kind):
        return rng.random(rows) < np.take(by_kind, kind)

    return pd.DataFrame(
        {
            "born": np.rint(rng.normal(np.take([1990, 1950, 1970], kind), 2)),
            "spend": rng.lognormal(np.take([5, 5.3, 7], kind), 0.2).round(2),
            "advances": rng.uniform(900, 1000, rows).round() * chance(1, 0, 0),
            "months": 12.0 - chance(0, 0.4, 0),
            "refunds": rng.uniform(1, 2, rows).round(1) * chance(0, 0, 0.3),
            "plan": np.where(chance(0.1, 0.1, 0.8), "Gold", rng.choice(["Basic", "Plus"], rows)),
            "online": chance(0.9, 0.1, 0.5),
            "income": np.where(chance(0, 0.6, 0), np.nan, rng.normal(5e4, 1e4, rows).round()),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(300, size=rows) + 400 * (kind == 2), unit="D"),
            "shoe": rng.integers(36, 46, rows),
            "name": [f"Person{at} Surname{at}" for at in range(rows)],
            "email": np.take(["ann@example.com", "bob@example.com", "cy@example.com"], kind),
        }
    )


def readings(rows=600):
    """48 half-hour readings a row, with a peak at 19:00, 13:00 or 02:00."""
    rng, hours = np.random.default_rng(0), np.arange(48) / 2
    peaks = rng.choice([19, 13, 2], (rows, 1), p=[0.5, 0.3, 0.2])
    values = 0.5 + np.exp(-(((hours - peaks) / 2) ** 2)) + rng.normal(0, 0.08, (rows, 48))
    return pd.DataFrame(values, columns=[f"{int(h):02}:{int(h % 1 * 60):02}" for h in hours])


def with_cells(result, table):
    """As if `table` had been the input, and its other columns were described."""
    return replace(result, sample=replace(result.sample, cells=table.iloc[result.sample.positions]))
