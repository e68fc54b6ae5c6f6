"""Small data with known answers."""

import numpy as np
import pandas as pd

LINE = np.array([0.0, 1, 2, 10, 11, 12, 30, 31, 32])[:, None]
LINE_LABELS = np.repeat([0, 1, 2], 3)
TRI = np.repeat([[0, 0], [10, 0], [5, 9]], 100, axis=0) + np.random.default_rng(0).normal(
    size=(300, 2)
)


def groups(sizes, centers, seed=0, spread=1.0, dtype=np.float64):
    centers = np.repeat(np.asarray(centers, float), sizes, axis=0)
    return (centers + spread * np.random.default_rng(seed).normal(size=centers.shape)).astype(dtype)


def people(rows=400):
    """Three groups by age and income, and each row's group."""
    rng, kinds = np.random.default_rng(0), np.arange(rows) % 3
    means = np.array([[25, 20_000], [60, 55_000], [42, 90_000]])[kinds]
    return pd.DataFrame(rng.normal(means, [4, 6000]), columns=["age", "income"]), kinds


def customers(rows=2000, seed=0):
    """One cloud, with long tails, blanks, a flag, a category and an identifier."""
    rng = np.random.default_rng(seed)
    wealth, habit = rng.normal(size=(2, rows))
    return pd.DataFrame(
        {
            "id": rng.permutation(rows),
            "spend": np.exp(5 + wealth + 0.5 * habit + rng.normal(0, 0.3, rows)).round(2),
            "visits": rng.poisson(np.exp(1.5 + habit)),
            "age": np.where(
                rng.random(rows) < 0.05, np.nan, rng.normal(45 + 9 * wealth, 4).round()
            ),
            "complained": rng.random(rows) < 0.02,
            "plan": np.where(wealth + rng.normal(size=rows) > 1, "plus", "basic"),
        }
    )
