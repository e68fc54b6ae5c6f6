"""Each feature beside the fastest peer for the same work, on small and large input.

usage: python -m benchmarks.features [fit] [scores] [predict] [views] [process]
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from io import BytesIO
from pathlib import Path

import faiss
import numpy as np
import pandas as pd
from matplotlib import pyplot
from sklearn import cluster, metrics
from sklearn.datasets import load_iris
from sklearn.preprocessing import normalize

import gpukselect

from .cpu import KS, faiss_loop, kmeans_loop, select_k, sweep
from .datasets import groups
from .timing import show, timed

uneven = partial(groups, neat=False, count=7, seed=3)


def race(name, ours, **peers):
    """A row of the table. A slow peer is timed once."""
    ours()
    seconds, times = timed(ours)[0], {}
    for peer, function in peers.items():
        first = timed(function, 1)[0]
        times[peer] = first if first > 2 else timed(function)[0]
    best = min(times, key=times.get)
    return {
        "work": name,
        "ours s": seconds,
        "peer": best,
        "peer s": times[best],
        "x": times[best] / seconds,
    }


def converted_loop(X):
    faiss_loop(np.ascontiguousarray(X, np.float32))


def fit():
    def rows():
        X = uneven(1_000_000, 16)
        for shape in (
            (1000, 10),
            (10_000, 10),
            (10_000, 300),
            (50_000, 20),
            (3_000_000, 1),
            (20_000, 4096),
        ):
            small = uneven(*shape)
            yield f"{shape[0]:,} x {shape[1]}", small, {}, partial(faiss_loop, small)
        for name, given in {
            "float64": X.astype(float),
            "int16": (X * 100).astype(np.int16),
            "Fortran order": np.asfortranarray(X),
            "DataFrame": pd.DataFrame(X).astype({0: float}),
            "no clusters": groups(1_000_000, 16, neat=True, count=1),
        }.items():
            yield f"1M x 16, {name}", given, {}, partial(converted_loop, given)
        weights = np.random.default_rng(0).random(len(X), np.float32)
        yield (
            "1M x 16, weights",
            X,
            {"sample_weight": weights},
            partial(faiss_loop, X, weights=weights),
        )
        yield (
            "1M x 16, cosine",
            X,
            {"metric": "cosine"},
            lambda: faiss_loop(normalize(X), spherical=True),
        )
        for top in 64, 256:
            ks = range(2, top + 1)
            yield (
                f"200k x 16, k = 2..{top}",
                X[:200_000],
                {"k": ks},
                partial(faiss_loop, X[:200_000], ks),
            )

    tiny = uneven(100, 4)
    table = [
        race("100 x 4", partial(sweep, tiny), sklearn=partial(kmeans_loop, cluster.KMeans, tiny))
    ]
    table += [
        race(name, partial(sweep, X, **options), faiss=peer) for name, X, options, peer in rows()
    ]
    show("Fitting k = 2..20 with ten restarts; the peers make one", table)


def scores():
    table = []
    for shape in (300, 4), (2_000_000, 4), (500_000, 200):
        X = uneven(*shape)
        labels = sweep(X, k=7).labels
        for name in "davies_bouldin_score", "calinski_harabasz_score", "silhouette_score":
            options = {"sample_size": 10_000, "random_state": 0} if "silh" in name else {}
            ours, theirs = (
                partial(getattr(m, name), X, labels, **options) for m in (gpukselect, metrics)
            )
            table.append(race(f"{name}, {shape[0]:,} x {shape[1]}", ours, sklearn=theirs))
    show("Scoring one labeling", table)


def predict():
    table = []
    for *shape, k in (
        (100, 4, 7),
        (5_000_000, 4, 7),
        (2_000_000, 32, 20),
        (200_000, 768, 20),
        (10**6, 64, 200),
    ):
        X = uneven(*shape)
        result = sweep(X[:50_000], k=k)
        centers = result.centers.astype(np.float32)
        model = cluster.KMeans(k, init=centers, max_iter=1).fit(centers)
        peers = {"sklearn": partial(model.predict, X), "faiss": partial(faiss.knn, X, centers, 1)}
        table.append(
            race(f"{shape[0]:,} x {shape[1]}, k = {k}", partial(result.predict, X), **peers)
        )
    show("predict", table)


def views():
    def draw(plot):
        plot().savefig(BytesIO())
        pyplot.close()

    pyplot.switch_backend("agg")
    table = []
    for rows in 1000, 5_000_000:
        result = select_k(uneven(rows, 10), KS)
        row = {"rows": rows}
        for name in "plot", "plot_silhouette", "plot_clusters", "plot_tree":
            row[name] = timed(partial(draw, getattr(result, name)))[0]
        with tempfile.TemporaryDirectory() as folder:
            table.append(row | {"report": timed(partial(result.report, Path(folder, "a.html")))[0]})
    show("Seconds to draw and save", table)


SCRIPT = """
import sys, pandas
from sklearn import cluster, metrics, preprocessing
read = pandas.read_parquet if sys.argv[1].endswith("parquet") else pandas.read_csv
X = preprocessing.scale(read(sys.argv[1]).select_dtypes("number"))
for k in range(2, 11):
    labels = cluster.KMeans(k, random_state=0).fit_predict(X)
    print(k, metrics.silhouette_score(X, labels, sample_size=10_000))
    print(k, metrics.davies_bouldin_score(X, labels))
"""


def process():
    def python(*arguments, **env):
        command = [sys.executable, *map(str, arguments)]
        return partial(
            subprocess.run, command, check=True, capture_output=True, env=os.environ | env
        )

    ours = partial(python, "-m", "gpukselect")
    with tempfile.TemporaryDirectory() as folder:
        iris, text, binary = (Path(folder, name) for name in ("iris.csv", "1M.csv", "1M.parquet"))
        load_iris(as_frame=True).data.to_csv(iris, index=False)
        frame = pd.DataFrame(uneven(1_000_000, 10)).add_prefix("x")
        frame.to_csv(text, index=False)
        frame.to_parquet(binary)
        table = [
            race(f"select {path.name}", ours("select", path), script=python("-c", SCRIPT, path))
            for path in (iris, text, binary)
        ]
        first = ours("select", iris, NUMBA_CACHE_DIR=folder)
        table.append({"work": "select iris.csv, first run ever", "ours s": timed(first, 1)[0]})
        table.append({"work": "--help", "ours s": timed(ours("--help"))[0]})
    show("Whole processes, against a scikit-learn script for k = 2..10", table)


if __name__ == "__main__":
    for section in sys.argv[1:] or ["fit", "scores", "predict", "views", "process"]:
        globals()[section]()
