"""How often the seed moves the default answer on real tables.

python -m benchmarks.steadiness FOLDER

FOLDER holds one table in each file, in any format that `select_k` reads.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

from gpukselect import select_k
from gpukselect.decision.observations import ROWS

from .accuracy import SEEDS
from .timing import show


def answers(path):
    try:
        results = [select_k(path, random_state=seed, n_jobs=1, progress=False) for seed in SEEDS]
    except ValueError as error:
        print(f"Refused: {error}")
        return None
    ks = [result.best_k for result in results]
    moved = min(ks) < max(ks)
    return {
        "sampled": results[0].rows > ROWS,
        "tables": 1,
        "moved": moved,
        "by over a quarter": max(ks) > 1.25 * min(ks),
        "with high confidence": moved and any(own.confidence == "high" for own in results),
    }


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        found = list(filter(None, pool.map(answers, sorted(Path(sys.argv[1]).iterdir()))))
    totals = pd.DataFrame(found).groupby("sampled").sum().reset_index()
    show(f"Tables whose k moves across {len(SEEDS)} seeds", totals)
