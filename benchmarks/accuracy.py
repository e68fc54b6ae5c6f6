"""How often the default answer, and each textbook rule, names the true k.

python -m benchmarks.accuracy [--sets 10] [--seed 0]
"""

import argparse

import numpy as np
import pandas as pd

from gpukselect import select_k
from gpukselect.options import CRITERIA

from .known_k import KINDS

KS = range(1, 26)


def judge(X, k):
    """Whether each rule is right, and the default answer's confidence."""
    default, rules = select_k(X, k=KS), select_k(X, k=KS, criteria=CRITERIA)
    answers = {"default": default.best_k, **rules.picks, "vote": rules.best_k}
    return {"confidence": default.confidence} | {name: at == k for name, at in answers.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", type=int, default=10, help="data sets of each kind")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    results = pd.DataFrame(
        {"kind": kind.__name__} | judge(*kind(np.random.default_rng([arguments.seed, at, number])))
        for at, kind in enumerate(KINDS)
        for number in range(arguments.sets)
    )
    hits = results.drop(columns="confidence").groupby("kind", sort=False).sum()
    hits.loc[f"all {len(results)}"] = hits.sum()
    calibration = results.groupby("confidence")["default"].agg(given="size", right="sum")
    print(hits.to_string(), calibration.to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
