"""Cases with known groups: read from a folder, cut from those, or generated.

The folder holds two collections, each a `sets.csv` with a row for each case and a `sets.npz`:

- `./`: `name`, `k_max` and `right_k` (one or more, with spaces). The array of rows has the case's
  name, with `_` for `/`.
- `real/`: `name`, `source`, `metric` and `best_ari`, the adjusted Rand index of scikit-learn's
  k-means at its best k. `NAME.y` holds the classes and `NAME.X` the rows, or else `NAME.rows`
  picks them from `SOURCE.corpus`.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from .known_k import KINDS

LEAST_CLASS = 5  # rows
VARIED = {
    "no_clusters": 10,
    "round_cloud": 5,
    "flat_box": 3,
    "assorted": 5,
    "scattered": 8,
    "unequal": 2,
    "overlapping": 2,
    "customers": 4,
    "curves": 2,
    "sparse_tails": 4,
}


@dataclass(frozen=True)
class Case:
    name: str
    part: str  # "real", "subset", "public" or "generated"
    source: str  # Cases of one source are left out of a fit together.
    X: np.ndarray
    classes: np.ndarray | None = None
    right_k: tuple[int, ...] = ()  # where only the exact count will do
    metric: str = "euclidean"
    k_max: int | None = None
    best_ari: float | None = None

    @property
    def ks(self):
        return self.k_max and range(1, self.k_max + 1)

    @property
    def has_groups(self):
        return self.classes is None or self.classes.max() > self.classes.clip(0).min()


def public_cases(folder: Path):
    arrays = np.load(folder / "sets.npz")
    for row in pd.read_csv(folder / "sets.csv", dtype={"right_k": str}).itertuples():
        X, right_k = arrays[row.name.replace("/", "_")], tuple(map(int, row.right_k.split()))
        yield Case(row.name, "public", row.name, X, right_k=right_k, k_max=row.k_max)


def real_cases(folder: Path):
    arrays = np.load(folder / "real" / "sets.npz")
    for row in pd.read_csv(folder / "real" / "sets.csv").itertuples():
        if (X := arrays.get(f"{row.name}.X")) is None:
            X = arrays[f"{row.source}.corpus"][arrays[f"{row.name}.rows"]]
        known = {"classes": arrays[f"{row.name}.y"].astype(int), "best_ari": row.best_ari}
        yield Case(row.name, "real", row.source, X.astype(np.float32), metric=row.metric, **known)


def subset(case: Case, number: int, rng: np.random.Generator) -> Case:
    """Some of the classes, and often only some rows of each. One class alone is a control."""
    names, sizes = np.unique(case.classes, return_counts=True)
    count = round(np.exp(rng.uniform(np.log(1.6), np.log(len(names) + 0.49))))
    chosen = rng.choice(names, count, replace=False)
    if rng.random() < 0.12:
        chosen = rng.choice(names, 1, p=sizes / sizes.sum())
    least, rows = rng.choice([0.3, 0.8]), []
    for name in chosen:
        own = rng.permutation(np.flatnonzero(case.classes == name))
        rows.append(own[: max(LEAST_CLASS, round(len(own) * rng.uniform(least, 1)))])
    rows = np.concatenate(rows)
    cut = {"X": case.X[rows], "classes": case.classes[rows], "best_ari": None}
    return replace(case, name=f"{case.name}/{number}", part="subset", **cut)


def thinned(cases):
    """Each public set again, with fewer rows."""
    for case in cases:
        for number, share in enumerate([0.5, 0.7, 0.85]):
            kept = np.random.default_rng(number).random(len(case.X)) < share
            yield replace(case, name=f"{case.name}/{number}", X=case.X[kept])


def subsets(cases, each: int, seed: int):
    """`each` for every case with groups, and more for those with many classes to choose from."""
    for at, case in enumerate(cases):
        for number in range(round(each * np.log2(len(np.unique(case.classes))))):
            yield subset(case, number, np.random.default_rng([seed, at, number]))


def generated_cases(each: int, seed: int):
    """`each` of every kind, and more of the kinds that vary most."""
    for at, kind in enumerate(KINDS):
        for number in range(each * VARIED.get(kind.__name__, 1)):
            X, classes = kind(np.random.default_rng([seed, at, number]))
            name, right_k = f"{kind.__name__}/{number}", (int(classes.max()) + 1,)
            k_max = 25 if right_k[0] < 25 else None
            yield Case(name, "generated", kind.__name__, X, classes, right_k, k_max=k_max)
