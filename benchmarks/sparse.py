"""TF-IDF of 100,000 documents and 40,000 terms, k = 2..20, side by side with scikit-learn.

    python -m benchmarks.sparse [--documents N] [--terms N]

scikit-learn's loop is `KMeans(k)` at its defaults, which make one start, on the same CSR matrix.
"""

import argparse
import time
import tracemalloc

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer

from gpukselect import select_k

from .timing import timed

KS = range(2, 21)


def corpus(documents, terms, topics=30, seed=0):
    """TF-IDF of about 120 words a document, as a topic model would write them.

    Words follow Zipf's law. Two in three come from the language at large, and the rest from the
    document's topic or, less often, a second one. Topics differ in size and share some words.
    """
    rng = np.random.default_rng(seed)
    common = 1 / (np.arange(terms) + 20)
    own = 1 / (np.arange(terms // 20) + 10)
    vocabularies = np.array([rng.choice(terms, len(own), replace=False) for _ in range(topics)])
    first, second = rng.choice(topics, (2, documents), p=rng.dirichlet(np.full(topics, 3)))
    rows = np.arange(documents).repeat(1 + rng.lognormal(4.6, 0.6, documents).astype(int))
    source = rng.random(len(rows)) / rng.beta(4, 8, documents)[rows]
    topic = np.where(source < 0.75, first[rows], second[rows])
    topical = vocabularies[topic, rng.choice(len(own), len(rows), p=own / own.sum())]
    words = np.where(source < 1, topical, rng.choice(terms, len(rows), p=common / common.sum()))
    places = rows.astype(np.int32), words.astype(np.int32)
    counts = sparse.csr_array((np.ones(len(rows)), places), (documents, terms))
    return TfidfTransformer().fit_transform(counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--terms", type=int, default=40_000)
    arguments = parser.parse_args()
    X = corpus(arguments.documents, arguments.terms)
    size = X.data.nbytes + X.indices.nbytes
    print(f"{X.shape[0]:,} × {X.shape[1]:,}, {X.nnz:,} non-zeros, {size / 1e6:.0f} MB", flush=True)

    def sweep(**options):
        return select_k(X, KS, backend="numpy", progress=False, **options)

    select_k(X[:5000], KS, progress=False)  # compiles
    tracemalloc.start()
    sweep(criteria=["elbow"])
    print(f"gpukselect, peak memory beyond X: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()
    ours, result = timed(lambda: sweep(criteria=["elbow"]))
    print(f"gpukselect, elbow: {ours:.2f} s", flush=True)
    for title, options in (
        ("every score and the decision", {}),
        ("and cosine", {"metric": "cosine"}),
    ):
        print(f"gpukselect, {title}: {timed(lambda o=options: sweep(**o), 1)[0]:.2f} s", flush=True)

    print("\n k  scikit-learn (s)  steps  our inertia over its", flush=True)
    theirs, ratios = 0.0, []
    for k in KS:
        start = time.perf_counter()
        model = KMeans(k, random_state=0).fit(X)
        seconds = time.perf_counter() - start
        theirs += seconds
        ratios.append(result.table.at[k, "inertia"] / model.inertia_)
        print(f"{k:2}  {seconds:16.2f}  {model.n_iter_:5}  {ratios[-1]:.5f}", flush=True)
    print(f"\nscikit-learn: {theirs:.1f} s, which is {theirs / ours:.1f} times ours")
    print(f"Our inertia over its: {np.mean(ratios):.5f} on average, {max(ratios):.5f} at worst")


if __name__ == "__main__":
    main()
