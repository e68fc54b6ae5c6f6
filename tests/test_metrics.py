"""The four public scores."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.datasets import make_blobs

import gpukselect
from gpukselect import calinski_harabasz_score, davies_bouldin_score, silhouette_score
from gpukselect.backends.numpy.cpu_backend import NumpyBackend

from .examples import LINE, LINE_LABELS, groups

NAMES = ["silhouette_score", "davies_bouldin_score", "calinski_harabasz_score"]
SCORES = [silhouette_score, davies_bouldin_score, calinski_harabasz_score]


@pytest.mark.parametrize("name", [*NAMES, "silhouette_samples"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-6), (np.float32, 1e-4)])
@pytest.mark.parametrize("columns", [2, 50])
def test_agrees_with_scikit_learn(backend, name, dtype, tolerance, columns):
    X, truth = make_blobs(700, columns, centers=5, cluster_std=3, random_state=0)
    X = X.astype(dtype)
    labelings = np.array([truth, truth % 2 * 9, np.arange(700) % 300 - 1])
    expected = [getattr(metrics, name)(X.astype(float), labels) for labels in labelings]
    ours = getattr(gpukselect, name)
    assert_allclose(ours(X, labelings, backend=backend), expected, tolerance, tolerance / 10)
    assert_allclose(ours(X, truth, backend=backend), expected[0], tolerance, tolerance / 10)


@pytest.mark.parametrize("metric", ["cosine", "manhattan", "sqeuclidean"])
def test_other_distances(backend, metric):
    X, labels = make_blobs(300, 7, cluster_std=4, random_state=1)
    ours = gpukselect.silhouette_samples(X, labels, metric=metric, backend=backend)
    assert_allclose(ours, metrics.silhouette_samples(X, labels, metric=metric), 1e-8)


@pytest.mark.parametrize(
    "labels",
    [[4, 4, 7, 90], ["b", "b", "a", "c"], [-1, -1, 2.5, 1e9], pd.Categorical(list("xxyz"))],
)
def test_lone_rows_score_zero_whatever_the_labels_are(labels):
    widths = gpukselect.silhouette_samples([[0], [2], [9], [40]], labels)
    assert_allclose(widths, [7 / 9, 5 / 7, 0, 0])


@pytest.mark.parametrize("X", [(LINE + 1e6).astype(np.float32), LINE + 1e9, LINE * 1e-9])
def test_offsets_and_units(X):
    assert_allclose([score(X, LINE_LABELS) for score in SCORES], [0.888174, 1 / 9, 700], 1e-6)


def test_coinciding_means_make_davies_bouldin_infinite():
    assert davies_bouldin_score([[-1], [1], [-2], [2], [20], [22]], [0, 0, 1, 1, 2, 2]) == np.inf


@pytest.mark.parametrize("score", SCORES)
def test_fractional_weights_are_rescaled_to_a_mean_of_one(backend, score):
    weighted = score(LINE, LINE_LABELS, sample_weight=np.full(9, 0.01), backend=backend)
    assert weighted == pytest.approx(score(LINE, LINE_LABELS))


def test_many_clusters_in_bounded_memory():
    X = (np.arange(15_000)[:, None] * 10.0 + [0, 1]).reshape(-1, 1)
    silhouette_score(LINE, LINE_LABELS)  # Compiling takes memory of its own.
    tracemalloc.start()
    score = silhouette_score(X, np.arange(30_000) // 2, backend="numpy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score == pytest.approx(0.894738, 1e-6)
    assert peak < 300e6


def test_tiny_batches_and_slabs_change_nothing(monkeypatch):
    X, labels = make_blobs(900, 6, cluster_std=5, random_state=2)
    monkeypatch.setattr(NumpyBackend, "scratch", 1)
    assert_allclose(gpukselect.silhouette_samples(X, labels), metrics.silhouette_samples(X, labels))


@pytest.mark.parametrize("seed", range(6))
def test_sampling_loses_no_cluster(seed):
    X, labels = groups([2995, 5], [[0, 0], [50, 0]]), np.repeat([0, 1], [2995, 5])
    sampled = silhouette_score(X, labels, sample_size=100, random_state=seed)
    assert sampled == pytest.approx(silhouette_score(X, labels), abs=0.008)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0] * 9, "at least 2 clusters"),
        (range(9), "fewer than the 9 rows"),
        ([0, 1] * 4, "8 labels for 9 rows"),
        ([0, 1] * 4 + [np.nan], "missing value in row 8"),
        (np.zeros((2, 2, 9)), "shape"),
    ],
)
def test_bad_labels(score, labels, message):
    with pytest.raises(ValueError, match=message):
        score(LINE, labels)


def test_an_unknown_metric_is_refused():
    with pytest.raises(ValueError, match=r"metric must be one of .* not 'hamming'"):
        silhouette_score(LINE, LINE_LABELS, metric="hamming")
