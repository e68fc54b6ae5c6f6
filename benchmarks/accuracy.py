"""How good the default answer is on data that its weights were not fitted on.

python -m benchmarks.accuracy FOLDER

Each real source, and each public set, is answered by `select_k` with weights fitted without it.
Generated data is drawn afresh. `benchmarks/cases.py` describes the folder.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from gpukselect import select_k
from gpukselect.decision import weights

from .cases import generated_cases, public_cases, real_cases
from .fit_rule import examples_from, fit, training_cases
from .timing import show

SEEDS = range(4)
RIGHT = 0.9  # quality


def quality(case, result):
    """For real classes, how much of the best k's agreement with them the labels keep."""
    if not case.has_groups:
        return float(result.best_k == 1 or result.structure == "segments")
    if case.part == "real":
        return np.clip(adjusted_rand_score(case.classes, result.labels) / case.best_ari, 0, 1)
    named = case.part == "public" or result.structure in ("groups", None)
    return float(named and result.best_k - len(result.outlier_clusters) in case.right_k)


def judge(case, fitted):
    """A row for each seed. The silhouette is told a limit: twice the true k, and at least 20."""
    call = partial(select_k, case.X, metric=case.metric, backend="numpy", n_jobs=1)
    true = max(case.right_k or [len(np.unique(case.classes))])
    limit = min(case.k_max or max(20, 2 * true), len(case.X) - 1)
    peer = quality(case, call(range(2, limit + 1), criteria=["silhouette"]))
    with patch.multiple(weights, **fitted):
        seeds = SEEDS if case.part == "real" else SEEDS[:1]
        results = [call(case.ks, random_state=seed) for seed in seeds]
    known = {"name": case.name, "part": case.part, "source": case.source, "groups": case.has_groups}
    return [
        known
        | {"k": result.best_k, "confidence": result.confidence}
        | {"quality": quality(case, result), "silhouette": peer}
        for result in results
    ]


def cross_validated(folder, examples):
    held_out = [*real_cases(folder), *public_cases(folder)]
    without = {
        source: fit([example for example in examples if example.case.source != source])
        for source in {case.source for case in held_out}
    }
    fresh = list(generated_cases(10, 2))
    fitted = [without[case.source] for case in held_out] + [fit(examples)] * len(fresh)
    with ProcessPoolExecutor() as pool:
        judged = pool.map(judge, held_out + fresh, fitted, chunksize=4)
        return pd.DataFrame([row for rows in judged for row in rows])


def report(results):
    scores = ["quality", "silhouette"]
    cases = results.groupby(["part", "groups", "source", "name"], sort=False)
    means = cases[scores].mean()
    summary = means.groupby(["part", "groups"]).agg(["size", "mean", lambda q: (q < 0.5).sum()])
    summary.columns = [f"{who} {what}" for who in scores for what in ("n", "mean", "under 0.5")]
    show("Quality, and the silhouette's", summary.reset_index())
    show("All real cases", means.loc["real"].mean().to_frame().T)
    show(
        "Generated data", means.loc["generated"].groupby("source", sort=False).mean().reset_index()
    )

    picks = cases["k"].agg(["min", "max"]).loc["real"]
    moved = picks[picks["max"] > 1.25 * picks["min"]].reset_index()
    show(f"Real cases whose pick moves by over a quarter: {len(moved)} of {len(picks)}", moved)
    right = results.assign(right=results["quality"] >= RIGHT).groupby(["part", "confidence"])[
        "right"
    ]
    show("Answers by confidence", right.agg(given="size", right="sum").reset_index())
    missed = means.join(cases["k"].first()).drop("generated").query(f"quality < {RIGHT}")
    show("Real and public misses", missed.reset_index())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    report(cross_validated(folder, examples_from(training_cases(folder))))


if __name__ == "__main__":
    main()
