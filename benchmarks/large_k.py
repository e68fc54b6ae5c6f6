"""Embeddings at large k and at one k, side by side with SuperKMeans and faiss.

    python -m benchmarks.large_k FOLDER [SECTION ...] [--work WORK ...]

FOLDER holds real embeddings: every array of 384 columns in its .npy and .npz files is used.
Each peer trains and then assigns all rows, once for each k. The sections are `real` (the
default: 200,000 x 384, mixed from FOLDER), `long` (1M x 128) and `wide` (100,000 x 1,536).
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np

from gpukselect import select_k

WORK = {
    "10": [10],
    "100": [100],
    "1000": [1000],
    "2..20": range(2, 21),
    "20..200": range(20, 201, 20),
    "100..1000": range(100, 1001, 100),
}
FAISS_STEPS = 10  # as SuperKMeans takes; its own default of 25 is slower
FLAT_UP_TO = 128  # the k up to which SuperKMeans advises against its hierarchical mode
REPEAT_FOR = 1.0  # seconds


def unit_length(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def real_embeddings(folder, columns=384):
    arrays = [np.load(path) for path in sorted(folder.glob("*.npy"))]
    for path in sorted(folder.glob("*.npz")):
        arrays += np.load(path).values()
    arrays = [array for array in arrays if array.shape[1:] == (columns,)]
    if not arrays:
        raise SystemExit(f"{folder} has no .npy or .npz array of {columns} columns.")
    return unit_length(np.concatenate(arrays, dtype=np.float32))


def mixed(folder, count=200_000):
    """Each row is a real embedding, moved up to half way towards another, with a little noise."""
    real, rng = real_embeddings(folder), np.random.default_rng(0)
    X = real[rng.integers(len(real), size=count)]
    for part in np.array_split(X, 20):
        part += rng.uniform(0, 0.5, (len(part), 1)) * (rng.choice(real, len(part)) - part)
        part += 0.01 * rng.standard_normal(part.shape, np.float32)
    return unit_length(X)


def topics(count, columns):
    """Unit rows about 3,000 uneven subtopics of 60 topics, spread unequally by direction."""
    rng = np.random.default_rng(0)
    scales = (1 + np.arange(columns, dtype=np.float32) / 8) ** -0.5
    turn = scales[:, None] * np.linalg.qr(rng.normal(size=(columns, columns)))[0].astype("f4")
    centers = rng.choice(rng.normal(size=(60, columns)), 3000)
    centers = (centers + 0.7 * rng.normal(size=centers.shape)).astype(np.float32)
    X = rng.choice(centers, count, p=rng.dirichlet(np.ones(len(centers))))
    for part in np.array_split(X, 20):
        part[:] = unit_length((part + rng.standard_normal(part.shape, np.float32)) @ turn)
    return X


SECTIONS = {
    "real": mixed,
    "long": lambda _: topics(1_000_000, 128),
    "wide": lambda _: topics(100_000, 1536),
}


def ours(X, ks):
    result = select_k(X, ks, criteria=["elbow"], backend="numpy", progress=False)
    return [(result.centers_for(k), result.labels_for(k)) for k in ks]


def superkmeans(X, ks, hierarchical):
    from superkmeans import SuperKMeans

    def fit(k):
        model = SuperKMeans(k, X.shape[1], hierarchical=hierarchical and k > FLAT_UP_TO)
        centers = model.train(X)
        return centers, model.assign(X, centers)  # faster than `assign_training_points`

    return [fit(k) for k in ks]


def faiss(X, ks):
    from faiss import Kmeans

    def fit(k):
        model = Kmeans(X.shape[1], k, niter=FAISS_STEPS)
        model.train(X)
        return model.centroids, model.assign(X)[1]

    return [fit(k) for k in ks]


def inertia(X, centers, labels):
    total, centers = 0.0, centers.astype(X.dtype)
    for first in range(0, len(X), 256):
        steps = X[first : first + 256] - centers[labels[first : first + 256]]
        total += float(np.vdot(steps, steps))
    return total


def run(method, X, ks):
    """The least seconds of as many calls as fit in `REPEAT_FOR`, and the inertia at each k."""
    seconds = []
    while sum(seconds) < REPEAT_FOR:
        start = time.perf_counter()
        fits = method(X, ks)
        seconds.append(time.perf_counter() - start)
    return min(seconds), np.array([inertia(X, *fit) for fit in fits])


def compare(X, works):
    peers = {
        "SuperKMeans": partial(superkmeans, hierarchical=False),
        "hierarchical": partial(superkmeans, hierarchical=True),
        "faiss": faiss,
    }
    for method in (ours, *peers.values()):
        method(X[:20_000], [10, 200])
    print(f"\n{len(X):,} x {X.shape[1]:,}. For each peer: its seconds, those over ours, and our")
    print("inertia over its own (the mean over k, then the worst).")
    print(f"{'k':>10}{'ours':>8}" + "".join(f"{name:>30}" for name in peers), flush=True)
    for work in works:
        ours(X, WORK[work])  # Some kernels compile only for a job this large.
        seconds, inertias = run(ours, X, WORK[work])
        line = f"{work:>10}{seconds:8.3f}"
        for method in peers.values():
            theirs, reference = run(method, X, WORK[work])
            ratios = inertias / reference
            line += f"{theirs:11.3f}{theirs / seconds:6.1f}x{ratios.mean():6.3f}{ratios.max():6.3f}"
        print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="of real embeddings")
    parser.add_argument("sections", nargs="*", choices=list(SECTIONS), default="real")
    parser.add_argument("--work", nargs="+", choices=list(WORK), default=list(WORK))
    arguments = parser.parse_args()
    for section in np.atleast_1d(arguments.sections):
        compare(SECTIONS[section](arguments.folder), arguments.work)


if __name__ == "__main__":
    main()
