"""The NumPy back end beside its peers, warm, on all cores.

usage: python -m benchmarks.cpu [fit] [silhouette] [default] [decision] [memory] [pass] [scaling]
The first run of `fit` spends some minutes on its quality reference, which is then cached.
"""

import sys
import tracemalloc
from functools import partial

import faiss
import numpy as np
from sklearn import cluster, metrics

import gpukselect
from gpukselect.backends.numpy.cpu_backend import NumpyBackend
from gpukselect.backends.protocol import Centers
from gpukselect.data.block import Block
from gpukselect.data.space import Space

from .datasets import SHAPES, groups
from .reference import inertia, reference_inertia
from .timing import show, timed

try:
    from sklearnex.cluster import KMeans as IntelKMeans
except ImportError:  # It exists for x86 alone.
    IntelKMeans = None

KS = range(2, 21)
CHECKED = 4, 9, 14, 20  # the k at which inertia is compared
select_k = partial(gpukselect.select_k, backend="numpy", progress=False)
sweep = partial(select_k, k=KS, criteria=["elbow"])


def faiss_loop(X, ks=KS, weights=None, spherical=False, restarts=1):
    found = []
    for k in ks:
        model = faiss.Kmeans(X.shape[1], k, seed=0, spherical=spherical, nredo=restarts)
        model.cp.min_points_per_centroid = 1  # or it prints a warning for each k
        model.train(X, weights)
        model.index.search(X, 1)
        found.append(model.centroids)
    return found


def kmeans_loop(estimator, X):
    return [estimator(k, n_init=1, random_state=0).fit(X).cluster_centers_ for k in KS]


def fit():
    peers = {"faiss": faiss_loop, "sklearn": partial(kmeans_loop, cluster.KMeans)}
    if IntelKMeans:
        peers["intelex"] = partial(kmeans_loop, IntelKMeans)
    table = []
    for name, make in SHAPES.items():
        X = make()
        reference = reference_inertia(X, CHECKED)
        sweep(X)
        ours, result = timed(partial(sweep, X), 5)
        ratios = [inertia(X, result.centers_for(k)) for k in CHECKED] / reference
        row = {"data": name, "ours s": ours, "W mean": ratios.mean(), "W worst": ratios.max()}
        for peer, loop in peers.items():
            loop(X[:5000])
            seconds, centers = timed(partial(loop, X), 3 if peer == "faiss" else 1)
            quality = np.mean([inertia(X, centers[KS.index(k)]) for k in CHECKED] / reference)
            row |= {f"{peer} s": seconds, f"{peer} x": seconds / ours, f"{peer} W": quality}
        table.append(row)
    show("Fitting k = 2..20; W is inertia over scikit-learn's with n_init=10", table)


def silhouette():
    """scikit-learn scores every sixth labeling, and its time is scaled up."""
    table = []
    for columns, neat in (4, True), (40, True), (40, False), (384, True), (384, False):
        X = groups(20_000, columns, neat=neat)
        result = sweep(X)
        labelings = np.array([result.labels_for(k) for k in KS])
        gpukselect.silhouette_score(X[:500], labelings[:, :500])
        ours, scores = timed(partial(gpukselect.silhouette_score, X, labelings, backend="numpy"))
        runs = [timed(partial(metrics.silhouette_score, X, each), 1) for each in labelings[::6]]
        seconds, theirs = np.transpose(runs)
        total = seconds.mean() * len(KS)
        row = {"columns": columns, "groups": "neat" if neat else "uneven", "ours s": ours}
        error = np.abs(scores[::6] - theirs).max()
        table.append(row | {"sklearn s": total, "x": total / ours, "largest difference": error})
    show("Exact silhouette of 19 labelings on 20,000 rows", table)


def usual_loop(X):
    for k in KS:
        labels = cluster.KMeans(k, random_state=0).fit_predict(X)
        metrics.silhouette_score(X, labels, sample_size=10_000, random_state=0)
        metrics.davies_bouldin_score(X, labels)


def default():
    table = []
    for shape, neat in ((300_000, 20), True), ((300_000, 20), False), ((1_000_000, 32), True):
        X = groups(*shape, neat=neat, count=9, seed=1)
        select_k(X)
        ours, result = timed(partial(select_k, X, KS))
        free, _ = timed(partial(select_k, X))
        theirs, _ = timed(partial(usual_loop, X), 1)
        row = {"data": f"{shape[0]:,} x {shape[1]} {'neat' if neat else 'uneven'}", "ours s": ours}
        row |= {"k=None s": free, "sklearn s": theirs, "x": theirs / ours, "best_k": result.best_k}
        table.append(row)
    show("The default call, k = 2..20, on 9 groups, against the usual loop", table)


def decision():
    """The whole default call against faiss's bare fit of the same k."""
    shapes = SHAPES | {
        "200k x 16 uneven": partial(groups, 200_000, 16, neat=False),
        "200k x 8 one cloud": partial(groups, 200_000, 8, neat=False, count=1),
    }
    table = []
    for name, make in shapes.items():
        X = make()
        select_k(X, KS)
        ours, theirs = (timed(partial(call, X, KS), 5)[0] for call in (select_k, faiss_loop))
        table.append({"data": name, "ours s": ours, "faiss s": theirs, "x": theirs / ours})
    show("The default call, k = 2..20, against a faiss loop that scores nothing", table)


def memory():
    table = []
    for name, make in SHAPES.items():
        X = make()
        select_k(X[:50_000], KS)
        tracemalloc.start()
        select_k(X, KS)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        allowed = X.nbytes / 4 + len(X) * len(KS) + 300e6
        table.append({"data": name, "peak MB": peak / 1e6, "allowed MB": allowed / 1e6})
    show("Memory that the default call allocates beyond its input", table)


def full_pass():
    square = groups(4096, 4096, neat=True)
    peak = 2 * 4096**3 / timed(lambda: square @ square)[0]
    table = []
    for rows, columns in (2 * 10**6, 4), (2 * 10**6, 16), (10**6, 32), (10**6, 64), (200_000, 384):
        name, X = f"{rows:,} x {columns}", groups(rows, columns, neat=True)
        result = sweep(X)
        centers = Centers.stack(result.centers_for(k) for k in KS)
        space = Space.identity(X.shape[1], X.dtype)
        with NumpyBackend() as backend:
            seconds, _ = timed(partial(backend.cluster_sums, Block(X), space, centers, True), 9)
        rate = 2 * X.size * sum(KS) / seconds
        table.append({"data": name, "seconds": seconds, "% of the product rate": 100 * rate / peak})
    show(f"One pass for k = 2..20; a large product runs at {peak / 1e9:.0f} GFLOP/s", table)


def scaling():
    X = groups(50_000_000, 8, neat=False)
    select_k(X[:50_000], KS)
    sizes = 500, 5000, 50_000, 500_000, 5_000_000, 50_000_000
    table = [{"rows": n, "seconds": timed(partial(select_k, X[:n], KS))[0]} for n in sizes]
    show("The default call, k = 2..20, on 8 columns", table)


SECTIONS = {
    "fit": fit,
    "silhouette": silhouette,
    "default": default,
    "decision": decision,
    "memory": memory,
    "pass": full_pass,
    "scaling": scaling,
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
