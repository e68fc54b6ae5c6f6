"""Fitting and scoring through `select_k`, on cases with known answers."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris, load_sample_image, make_blobs

from gpukselect import select_k
from gpukselect.data.block import Block
from gpukselect.kmeans.sample_fits import SampleFits

from . import naive
from .examples import LINE, TRI, groups

SCORES = ["elbow", "distortion", "silhouette", "davies_bouldin", "calinski_harabasz"]
COLUMNS = ["inertia", "silhouette", "davies_bouldin", "calinski_harabasz"]


def fit(X, k, **options):
    return select_k(X, k=k, **{"criteria": ["elbow"], "backend": "numpy"} | options)


def pairs(x, y):
    return np.array([x.split(), y.split()], float).T


@pytest.mark.parametrize(
    ("X", "k", "expected"),
    [
        (
            make_blobs(300, centers=4, cluster_std=0.6, random_state=0)[0],
            4,
            [212.00599621, 0.68199387, 0.43756401, 1210.089914],
        ),
        (
            make_blobs(500, centers=4, cluster_std=0.6, random_state=42)[0],
            4,
            [341.600524, 0.875732, 0.174885],
        ),
        (
            pairs("3 1 1 2 1 6 6 6 5 6 7 8 9 8 9 9 8", "5 4 5 6 5 8 6 7 6 7 1 2 1 2 3 2 3"),
            3,
            [16.228571, 0.712208, 0.352994],
        ),
        (
            pairs(
                "1 4 5 6 1 4 5 6 1 2 4 6 5 5 5 1 3 4 2 6 4 5 5",
                "5 4 5 6 5 3 5 4 4 4 8 1 3 2 1 5 1 8 7 6 9 1 10",
            ),
            4,
            [29.02381, 0.5483],
        ),
        (load_iris().data, 3, [78.851441, 0.552819, 0.661972, 561.627757]),
        (TRI, 3, [592.305389, 0.818388, 0.247263, 2607.554]),
        (LINE, 3, [6, 0.888174, 1 / 9, 700]),
    ],
)
def test_textbook_values(backend, X, k, expected):
    result = fit(X, range(1, 11), criteria=SCORES, backend=backend)
    assert result.backend == backend
    assert result.picks["elbow"] == k or X is LINE
    assert_allclose(result.table.loc[k, COLUMNS[: len(expected)]], expected, 1e-6, 5e-5)
    assert result.table.loc[1, COLUMNS[1:]].isna().all()


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-6), (np.float32, 1e-4)])
def test_table_agrees_with_scikit_learn(backend, dtype, tolerance):
    X = load_digits().data[:500]
    result = fit(X.astype(dtype), [2, 7, 10], criteria=SCORES, backend=backend, n_init=2)
    for k, row in result.table.iterrows():
        labels, centers = result.labels_for(k), result.centers_for(k)
        expected = [naive.inertia(X, centers)]
        expected += [getattr(metrics, f"{name}_score")(X, labels) for name in COLUMNS[1:]]
        assert_allclose(row[COLUMNS], expected, tolerance)
        assert row.distortion == pytest.approx(
            np.linalg.norm(X - centers[labels], axis=1).mean(), tolerance
        )


@pytest.mark.parametrize(
    "X",
    [
        load_digits().data,
        load_sample_image("flower.jpg").reshape(-1, 3)[::9],
        make_blobs([9000, 3000, 900, 300, 90], 50, cluster_std=9, random_state=0)[0],
    ],
)
def test_inertia_matches_ten_restarts_of_scikit_learn(X):
    ks = [3, 6, 11]
    ours = fit(X, range(2, 12)).table.inertia[ks]
    ratios = ours / [KMeans(k, n_init=10, random_state=0).fit(X).inertia_ for k in ks]
    assert ratios.mean() <= 1.005
    assert ratios.max() <= 1.02


def test_a_sample_is_searched_and_all_rows_are_measured(backend):
    X = groups([9000, 4000, 2000], np.eye(3, 40) * 12, dtype=np.float32)
    result = fit(X, range(2, 5), backend=backend, n_init=2)
    assert_array_equal(np.bincount(result.labels_for(3)), [9000, 4000, 2000])
    for k, inertia in result.table.inertia.items():
        assert inertia == pytest.approx(naive.inertia(X, result.centers_for(k)), 1e-5)
        assert_array_equal(result.labels_for(k), result.predict(X, k))


@pytest.mark.parametrize(
    "X", [(LINE + 1e6).astype(np.float32), LINE + 1e9, LINE * 1e-9, (LINE * 2e-38).astype("f4")]
)
def test_offsets_and_units_change_no_score(backend, X):
    table = fit(X, 3, criteria=SCORES, backend=backend).table
    assert_allclose(table.loc[3, COLUMNS[1:]], [0.888174, 1 / 9, 700], 1e-5)


def test_tight_groups_far_apart(backend):
    X = np.float32([[-4096.25], [-4095.75], [4095.75], [4096.25]])
    assert fit(X, 2, backend=backend).table.inertia[2] == 0.25


def test_a_small_group_between_two_large_ones():
    X = groups([10**6, 50, 10**6], [[-1000], [0], [1000]], dtype=np.float32)
    assert_array_equal(np.bincount(fit(X, 3).labels), [10**6, 10**6, 50])


@pytest.mark.parametrize("seed", range(5))
def test_a_few_far_rows_get_their_own_centre(seed):
    X = groups([70_000, 70_000, 60_000, 10], [[0, 0], [14, 0], [7, 13], [9e3, 9e3]], seed)
    assert np.bincount(fit(X, 4, random_state=seed).labels).tolist() == [70_000, 70_000, 60_000, 10]


def test_many_far_rows_do_not_crowd_the_rest_out_of_the_sample(monkeypatch):
    monkeypatch.setattr("gpukselect.kmeans.dataset.LEAST_SUPPORT", 400)  # The pilot misses them.
    X = groups([100_000, 100_000, 40_000], [[0], [14], [1e6]])
    assert np.bincount(fit(X, 3).labels).tolist() == [100_000, 100_000, 40_000]


@pytest.mark.parametrize("far", [1e7, 1e13, -3.4e38])
@pytest.mark.parametrize("columns", [2, 60])
def test_one_wild_row_costs_the_others_no_precision(far, columns):
    X = groups([100, 100, 100, 1], np.eye(4, columns) * 15, dtype=np.float32)
    X[-1] = far
    assert np.bincount(fit(X, 4).labels).tolist() == [100, 100, 100, 1]


@pytest.mark.parametrize("seed", range(5))
def test_every_group_of_a_grid_is_found(seed):
    X = groups(60, np.indices((6, 6)).reshape(2, -1).T * 14, seed)
    assert set(np.bincount(fit(X, 36, random_state=seed).labels)) == {60}


@pytest.mark.parametrize(("repeats", "unit"), [(10, 1), (10, 0.1), (20_000, 0.1)])
def test_fewer_distinct_rows_than_k(repeats, unit):
    X = np.repeat([[0, 0], [4, 0], [0, 7]], repeats, axis=0) * unit
    result = fit(X, range(1, 6), criteria=SCORES)
    assert result.best_k == 3
    assert result.table.index.tolist() == [1, 2, 3]
    assert_allclose(result.table.loc[3, COLUMNS], [0, 1, 0, np.inf])


def test_rare_values_among_many_repeats_are_all_found():
    X = np.r_[np.zeros(150_000), np.ones(150_000), [0.5, 2, 3]][:, None]
    assert fit(X, range(2, 9)).table.inertia.to_dict().popitem() == (5, 0)


def test_whole_weights_are_repeated_rows(backend):
    table = fit(LINE, 3, criteria=SCORES, sample_weight=[1, 2, 3] * 3, backend=backend).table
    assert_allclose(table.loc[3, COLUMNS], [10, 0.921584, 1 / 9, 2100], 1e-6)


@pytest.mark.parametrize("far", [-500, -3e38])
def test_a_row_of_no_weight_is_labelled_and_has_no_effect(backend, far):
    X, weights = np.vstack([[[far]], LINE]).astype(np.float32), [0] + [1] * 9
    result = fit(X, 3, criteria=SCORES, sample_weight=weights, backend=backend)
    assert_allclose(result.table.loc[3, COLUMNS], [6, 0.888174, 1 / 9, 700], 1e-6)
    assert result.labels[0] == result.labels[1] or far < -1e30  # From there, all are as near.


def test_weights_steer_the_sample():
    X = groups([100_000, 100_000, 30], [[0], [8], [20]])
    weights = np.r_[np.full(200_000, 0.01), np.full(30, 500)]
    assert np.abs(fit(X, 2, sample_weight=weights).centers.ravel() - [20, 4]).max() < 0.5


@pytest.mark.parametrize(("width", "kept"), [(10.2, True), (11, False)])
def test_a_given_start_stands_unless_the_search_is_clearly_better(engine, width, kept):
    corners = np.array([[0, 0], [width, 0], [0, 10], [width, 10]], float)
    block = Block(engine.xp.asarray(corners), np.ones(4))
    searched = SampleFits(engine, block, np.ones(4), False, 10, np.random.default_rng(0))
    fits = searched.fitted([2]).with_start(np.array([[4.0, 1], [4, 9]])).fits
    assert fits[2].inertia == pytest.approx(width**2 if kept else 100)


def test_cosine(backend):
    angles = np.radians(np.add.outer([0, 120, 240], [-5, 0, 5]).ravel())
    X = np.vstack([radius * np.c_[np.cos(angles), np.sin(angles)] for radius in (1, 100)])
    result = fit(X, range(1, 5), criteria=SCORES, metric="cosine", backend=backend)
    assert result.table.silhouette[3] == pytest.approx(0.995759, 1e-6)
    assert_allclose(np.linalg.norm(result.centers_for(3), axis=1), 1)
    assert result.table.inertia[1] == pytest.approx(2 * len(X))


def test_scaling_reports_centres_in_the_inputs_units(backend):
    X = np.c_[TRI * [1, 1e4], np.full(len(TRI), 0.1)]
    result = fit(X, [1, 3], scale=True, backend=backend)
    assert result.table.inertia[1] == pytest.approx(2 * len(X))
    assert_allclose(result.centers_for(3)[0], X[result.labels_for(3) == 0].mean(axis=0))


@pytest.mark.parametrize("seed", range(6))
def test_a_sampled_silhouette_keeps_a_tiny_group(seed):
    X = groups([2995, 5], [[0, 0], [50, 0]])
    result = fit(X, 2, criteria=["silhouette"], silhouette_sample=100, random_state=seed)
    exact = metrics.silhouette_score(X, result.labels)
    assert result.table.silhouette[2] == pytest.approx(exact, abs=0.008)


def test_the_standard_error_covers_the_exact_silhouette():
    X = groups([1500, 1000, 400], [[0, 0, 0], [4, 0, 0], [0, 5, 0]])
    options = {"k": [2, 3], "criteria": ["silhouette"], "n_init": 1}
    exact = fit(X, **options).table
    assert (exact.silhouette_se == 0).all()
    tables = [fit(X, **options, silhouette_sample=200, random_state=s).table for s in range(60)]
    z = pd.concat([(t.silhouette - exact.silhouette) / t.silhouette_se for t in tables])
    assert 0.75 < np.sqrt((z**2).mean()) < 1.3


def test_sampled_silhouettes_agree_between_back_ends(gpu):
    options = {"criteria": ["silhouette"], "silhouette_sample": 100}
    tables = [fit(TRI, 3, backend=name, **options).table for name in ("numpy", "cupy")]
    pd.testing.assert_frame_equal(*tables)


def test_a_new_process_with_other_threads_repeats_a_run_exactly(tmp_path):
    X = groups([30_000, 9_000, 3_000], np.eye(3, 50) * 4, dtype=np.float32)
    np.save(tmp_path / "X.npy", X)
    script = (
        "import gpukselect, numpy, pickle, sys;"
        "r = gpukselect.select_k(numpy.load('X.npy'), range(2, 8), n_jobs=3, backend='numpy');"
        "pickle.dump((r.table, r.labels), sys.stdout.buffer)"
    )
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env)
    table, labels = pickle.loads(output)
    result = select_k(X, range(2, 8), n_jobs=1, backend="numpy")
    pd.testing.assert_frame_equal(result.table, table, check_exact=True)
    assert_array_equal(result.labels, labels)
