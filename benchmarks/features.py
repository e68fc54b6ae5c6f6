"""Each feature beside the fastest peer for the same work, on small and large input.

usage: python -m benchmarks.features
    [fit] [small] [scores] [predict] [estimator] [dask] [views] [process]
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from io import BytesIO
from pathlib import Path

import faiss
import numpy as np
import pandas as pd
from matplotlib import pyplot
from sklearn import cluster, metrics
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

import gpukselect

from .cpu import KS, faiss_loop, select_k, sweep, usual_loop
from .datasets import groups
from .timing import show, timed

uneven = partial(groups, neat=False, count=7, seed=3)


def steady(function):
    """The median of more calls the shorter they are. A slow one is timed once."""
    time.sleep(0.2)  # OpenMP's threads spin for a while after the last contestant's call.
    first = timed(function, 1)[0]
    return first if first > 3 else timed(function, int(np.clip(0.3 / first, 3, 200)))[0]


def race(name, ours, **peers):
    """A row of the table."""
    ours()
    seconds, times = steady(ours), {peer: steady(function) for peer, function in peers.items()}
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
        for shape in (10_000, 10), (10_000, 300), (50_000, 20), (3_000_000, 1), (20_000, 4096):
            small = uneven(*shape)
            yield f"{shape[0]:,} x {shape[1]}", small, {}, partial(faiss_loop, small)
        for name, given in {
            "float64": X.astype(float),
            "int16": (X * 100).astype(np.int16),
            "Fortran order": np.asfortranarray(X),
            "DataFrame": pd.DataFrame(X).astype({0: float}),
            "no clusters": groups(1_000_000, 16, neat=True, count=1),
        }.items():
            yield f"1M x 16, {name}", given, {"scale": False}, partial(converted_loop, given)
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

    table = [
        race(name, partial(sweep, X, **options), faiss=peer) for name, X, options, peer in rows()
    ]
    show("Fitting k = 2..20 with ten restarts; the peers make one", table)


def small():
    """Here restarts are the whole cost, so the peers also run with as many as we make."""
    table = []
    for shape in (100, 4), (1000, 10):
        X, name = uneven(*shape), f"{shape[0]:,} x {shape[1]}"
        table += [
            race(
                f"fit, {name}, one restart each",
                partial(sweep, X, n_init=1),
                faiss=partial(faiss_loop, X),
            ),
            race(
                f"fit, {name}, ten restarts each",
                partial(sweep, X),
                faiss=partial(faiss_loop, X, restarts=10),
            ),
            race(f"default call, {name}", partial(select_k, X, KS), sklearn=partial(usual_loop, X)),
        ]
    show("Small data, k = 2..20", table)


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
        (3_000_000, 1, 5),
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


def estimator():
    table = []
    frame = pd.DataFrame(uneven(1_000_000, 12)).astype(float).add_prefix("x")
    inputs = {"100 x 4": uneven(100, 4), "2M x 24": uneven(2 * 10**6, 24)}
    inputs |= {"2M x 24, float64": inputs["2M x 24"].astype(float), "1M x 12, DataFrame": frame}
    for name, X in inputs.items():
        ours = gpukselect.KSelect(10, backend="numpy").fit(X[:50_000])
        theirs = cluster.KMeans(10, init=ours.cluster_centers_, max_iter=1).fit(X[:50_000])
        for method in "predict", "transform", "score":
            one, other = (partial(getattr(model, method), X) for model in (ours, theirs))
            table.append(race(f"KSelect.{method}, {name}", one, sklearn=other))
    show("The estimator, k = 10", table)


def dask():
    import dask.array as da
    from dask_ml.cluster import KMeans
    from distributed import Client

    from gpukselect.partitions.dask.clients import local_workers

    def summed(method, rows):
        return lambda: method(rows).sum().compute()

    table = []
    with local_workers(2) as workers, Client(workers.cluster):
        for shape in (30_000, 8), (5_000_000, 16):
            X, name = uneven(*shape), f"{shape[0]:,} x {shape[1]}"
            pieces = np.array_split(X, max(4, len(X) // 500_000))
            sent = zip(workers.scatter(pieces), pieces, strict=True)
            rows = da.concatenate([da.from_delayed(at, own.shape, X.dtype) for at, own in sent])
            ours = gpukselect.KSelect(7, backend="numpy").fit(X[:5000])
            theirs = KMeans(7, init=ours.cluster_centers_.astype(X.dtype), max_iter=1).fit(X[:5000])
            for method in "predict", "transform":
                one, other = (summed(getattr(model, method), rows) for model in (ours, theirs))
                table.append(race(f"KSelect.{method}, {name}", one, daskml=other))
            if len(X) < 10**6:  # benchmarks.scale times the large fit.
                one_k = partial(KMeans(7, random_state=0).fit, rows)
                table.append(
                    race(f"default call, {name}", partial(select_k, rows, KS), daskml=one_k)
                )
    show("On two Dask workers; dask-ml fits one k to our 19", table)


def plain_plots(X, result):
    """What a user draws by hand, from as many rows as we show."""
    table, rows = result.table, np.random.default_rng(0).permutation(len(X))[:5000]
    some, labels = X[rows], result.labels[rows]

    def criteria():
        figure, axes = pyplot.subplots(2, 3, figsize=(10.2, 5.9), layout="constrained")
        for ax, name in zip(
            axes.flat, table.columns.drop(["silhouette_se", "support"]), strict=True
        ):
            ax.plot(table[name], "o-")
            ax.set(title=name, xlabel="k")
        return figure

    def blades():
        figure, ax = pyplot.subplots(figsize=(7.5, 5), layout="constrained")
        widths, top = metrics.silhouette_samples(some, labels), 0
        for own in (np.sort(widths[labels == label]) for label in np.unique(labels)):
            ax.fill_betweenx(top + np.arange(len(own)), own)
            top += len(own)
        return figure

    def clusters():
        figure, ax = pyplot.subplots(figsize=(7.5, 5), layout="constrained")
        ax.scatter(*PCA(2).fit_transform(some).T, c=labels, s=8)
        return figure

    return {"plot": criteria, "plot_silhouette": blades, "plot_clusters": clusters}


def views():
    def draw(plot):
        plot().savefig(BytesIO())
        pyplot.close()

    pyplot.switch_backend("agg")
    table = []
    for rows in 1000, 5_000_000:
        X = uneven(rows, 10)
        result = select_k(X, KS)
        for name, plain in plain_plots(X, result).items():
            ours = partial(draw, getattr(result, name))
            table.append(race(f"{name}, {rows:,} rows", ours, matplotlib=partial(draw, plain)))
        with tempfile.TemporaryDirectory() as folder:
            alone = {"plot_tree": partial(draw, result.plot_tree)}
            alone["report"] = partial(result.report, Path(folder, "a.html"))
            table += [
                {"work": f"{n}, {rows:,} rows", "ours s": timed(f)[0]} for n, f in alone.items()
            ]
    show("Drawing and saving", table)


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

LABELLING = """
import sys, numpy, pandas
from sklearn.metrics import pairwise_distances_argmin
rows = pandas.read_csv(sys.argv[2])
rows["cluster"] = pairwise_distances_argmin(rows, numpy.load(sys.argv[1]))
rows.to_csv(sys.argv[3], index=False)
"""


def process():
    def python(*arguments, **env):
        command = [sys.executable, *map(str, arguments)]
        return partial(
            subprocess.run, command, check=True, capture_output=True, env=os.environ | env
        )

    ours = partial(python, "-m", "gpukselect")
    with tempfile.TemporaryDirectory() as folder:
        names = "iris.csv", "1M.csv", "1M.parquet", "3000-columns.csv"
        iris, text, binary, wide = (Path(folder, name) for name in names)
        load_iris(as_frame=True).data.to_csv(iris, index=False)
        frame = pd.DataFrame(uneven(1_000_000, 10)).add_prefix("x")
        frame.to_csv(text, index=False)
        frame.to_parquet(binary)
        pd.DataFrame(uneven(2000, 3000)).add_prefix("x").to_csv(wide, index=False)
        table = [
            race(f"select {path.name}", ours("select", path), script=python("-c", SCRIPT, path))
            for path in (iris, text, binary, wide)
        ]
        model, centers, out = (Path(folder, name) for name in ("model", "centers.npy", "out.csv"))
        ours("select", text, "--k", 7, "--scale", "false", "--save", model)()
        np.save(centers, gpukselect.load(model).centers)
        labelling = ours("predict", model, text, "--labels", out)
        script = python("-c", LABELLING, centers, text, out)
        table.append(race("predict 1M.csv", labelling, script=script))
        first = ours("select", iris, NUMBA_CACHE_DIR=folder)
        table.append({"work": "select iris.csv, first run ever", "ours s": timed(first, 1)[0]})
        table.append({"work": "--help", "ours s": timed(ours("--help"))[0]})
    show("Whole processes, against a scikit-learn script for k = 2..10", table)


if __name__ == "__main__":
    for section in sys.argv[1:] or [
        "fit",
        "small",
        "scores",
        "predict",
        "estimator",
        "dask",
        "views",
        "process",
    ]:
        globals()[section]()
