"""The default answer, on data whose number of groups is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs

from gpukselect import select_k
from gpukselect.backends.numpy.cpu_backend import NumpyBackend
from gpukselect.data.block import Block
from gpukselect.decision.probe import USUAL_LIMIT, probe_limit
from gpukselect.kmeans.sample_fits import SampleFits

TRIANGLE = [(0, 0), (10, 0), (5, 9)]
LINE = np.array([0, 1, 2, 10, 11, 12, 30, 31, 32.0])[:, None]


def groups(centers, sizes=100, seed=0):
    rows = np.repeat(np.asarray(centers, float), sizes, axis=0)
    return rows + np.random.default_rng(seed).standard_normal(rows.shape)


def grid(side, sizes):
    return groups([(12 * i, 12 * j) for i in range(side) for j in range(side)], sizes)


def noted(result, words):
    return any(words in note for note in result.notes)


TRI = groups(TRIANGLE)
PAIRS = groups([(0, 0), (8, 0), (60, 0), (68, 0)])
TEN = groups(np.random.default_rng(3).uniform(0, 200, (10, 3)), 50)


@pytest.mark.parametrize(
    ("X", "k"),
    [
        (make_blobs(300, centers=4, cluster_std=0.6, random_state=0)[0], 4),
        (make_blobs(500, centers=4, cluster_std=0.6, random_state=42)[0], 4),
        (np.array([list("31121666567898998"), list("54565867671212323")], float).T, 3),
    ],
)
def test_textbook_examples(X, k):
    result = select_k(X, k=range(1, 11))
    assert (result.best_k, result.picks["elbow"], result.picks["silhouette"]) == (k, k, k)


def test_textbook_elbow_of_scattered_points():
    x = [1, 4, 5, 6, 1, 4, 5, 6, 1, 2, 4, 6, 5, 5, 5, 1, 3, 4, 2, 6, 4, 5, 5]
    y = [5, 4, 5, 6, 5, 3, 5, 4, 4, 4, 8, 1, 3, 2, 1, 5, 1, 8, 7, 6, 9, 1, 10]
    picks = select_k(np.c_[x, y], k=range(1, 11)).picks
    assert (picks["elbow"], picks["distortion"]) == (4, 4)


@pytest.mark.parametrize("top", [10, 40])
def test_iris_has_two_levels(top):
    result = select_k(load_iris().data, k=range(1, top + 1))
    assert [result.picks[name] for name in ("elbow", "calinski_harabasz", "silhouette")] == [
        3,
        3,
        2,
    ]
    assert {2, 3} <= {result.best_k, *result.alternatives}
    assert result.confidence != "high"


def test_clear_groups_get_high_confidence_and_a_reason():
    result = select_k(TRI)
    assert (result.best_k, result.confidence, result.notes) == (3, "high", [])
    assert "k = 3" in result.reason
    assert result.table.index.tolist() == list(range(1, 11))


def test_no_clusters_is_an_answer_with_a_split_on_offer():
    X = np.random.default_rng(0).normal(size=(300, 3))
    assert select_k(X, k=range(1, 11)).best_k == 1

    segments = select_k(X, k=range(2, 11))
    assert (segments.structure, segments.confidence) == ("segments", "low")
    assert noted(segments, "no clusters")


def test_a_flat_square_has_segments_and_no_groups_however_good_its_silhouette():
    result = select_k(np.random.default_rng(0).random((300, 2)), k=range(1, 11))
    assert (result.best_k, result.structure) == (4, "segments")
    assert result.table["silhouette"].max() > 0.39


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(200, 150)),
        lambda rng: rng.lognormal(size=(3000, 3)),
        lambda rng: rng.random((30_000, 2)) * [2, 1],
        lambda rng: rng.random((20_000, 5)),
        lambda rng: rng.integers(1, 6, (5000, 6)),
        lambda rng: rng.integers(1, 6, (2000, 2)),
        lambda rng: rng.integers(1, 6, (2000, 1)),
        lambda rng: rng.poisson(2, (2000, 3)),
        lambda rng: rng.integers(0, 2, (2000, 6)),
    ],
    ids=[
        "wide",
        "skewed",
        "flat",
        "cube",
        "six ratings",
        "two ratings",
        "one rating",
        "counts",
        "flags",
    ],
)
def test_noise_has_no_clusters(draw):
    assert select_k(draw(np.random.default_rng(0)), silhouette_sample=100).structure != "groups"


def test_a_short_range_is_reported():
    result = select_k(TEN, k=range(2, 8))
    assert result.best_k in range(2, 8)
    assert result.confidence == "low"
    assert noted(result, "too short")
    assert select_k(TEN).best_k == 10


def test_a_range_far_too_short_is_reported():
    result = select_k(groups(np.random.default_rng(0).uniform(0, 300, (60, 3)), 40), k=range(2, 9))
    assert result.confidence == "low"
    assert noted(result, "too short")


@pytest.mark.parametrize(("k", "best"), [(5, 5), ([2, 6, 9], 2), (range(4, 9), 4)])
def test_an_answer_outside_the_range_is_named(k, best):
    result = select_k(TRI, k=k)
    assert (result.best_k, result.confidence) == (best, "low")
    assert noted(result, "points to k = 3")


def test_nested_levels_are_alternatives():
    result = select_k(PAIRS)
    assert (result.best_k, result.alternatives) == (4, [2])


@pytest.mark.parametrize("side", [6, 10])
def test_the_probe_finds_a_grid(side):
    result = select_k(grid(side, 30))
    assert result.best_k == side**2
    assert len(result.table) < 25


@pytest.mark.parametrize(("count", "size", "columns"), [(640, 30, 16), (1500, 12, 64)])
def test_the_probe_goes_further_for_many_small_groups(count, size, columns):
    X = groups(np.random.default_rng(1).normal(size=(count, columns)) * 8, size)
    result = select_k(X.astype(np.float32), silhouette_sample=100)
    assert (result.best_k, result.structure) == (count, "groups")


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.random((12_000, 2)),
        lambda rng: rng.normal(size=(12_000, 1)),
        lambda rng: rng.lognormal(size=(3000, 5)),
        lambda rng: rng.integers(1, 6, (12_000, 4)) * 1.0,
        lambda rng: groups(rng.normal(size=(20, 100)) * 3, 600),
    ],
)
def test_ordinary_data_is_not_probed_further(draw):
    rng = np.random.default_rng(0)
    X = rng.permutation(draw(rng))
    ones = np.ones(len(X))
    with NumpyBackend() as backend:
        assert probe_limit(SampleFits(backend, Block(X, ones), ones, False, 1, rng)) == USUAL_LIMIT


def test_long_groups_are_counted_where_k_means_follows_them():
    result = select_k(groups([(0, 0), (0, 14)], 500) * [6, 1])
    assert (result.best_k, result.structure) == (2, "groups")


def test_a_small_group_beside_large_ones_counts():
    assert select_k(groups([(0, 0), (9, 0), (4, 9)], [3000, 1000, 40])).best_k == 3


def test_flags_and_rounding_make_no_groups():
    flags = np.random.default_rng(1).integers(0, 2, (300, 2))
    assert select_k(np.c_[TRI, flags]).best_k == 3
    assert select_k(np.round(TRI / 2) * 2).best_k == 3


def test_ratings_that_do_cluster():
    ratings = np.round(groups([(1.5, 1.5, 4.5), (4.5, 4.5, 1.5)], 500).clip(1, 5))
    assert select_k(ratings).best_k == 2


@pytest.mark.parametrize("k", [None, range(1, 21), range(1, 61)])
def test_repeats_and_weights_are_not_evidence(k):
    X = np.random.default_rng(0).normal(size=(60, 3))
    assert select_k(np.repeat(X, 100, axis=0), k=k, silhouette_sample=100).structure != "groups"
    assert select_k(X, k=k, sample_weight=np.full(60, 100)).structure != "groups"


def test_weights_shape_the_answer():
    assert select_k(TRI, sample_weight=np.repeat([1, 2.5, 0], 100)).best_k == 2


def test_weighted_line():
    result = select_k(LINE, k=range(1, 6), sample_weight=[1, 2, 3] * 3)
    assert result.best_k == 3
    scores = result.table.loc[3, ["inertia", "silhouette", "davies_bouldin", "calinski_harabasz"]]
    np.testing.assert_allclose(scores, [10, 0.921584, 1 / 9, 2100], rtol=1e-6)


def test_three_distinct_rows():
    result = select_k(np.repeat([(0, 0), (4, 0), (0, 7)], 10, axis=0), k=range(1, 6))
    assert result.best_k == 3
    assert noted(result, "3 rows are distinct")


@pytest.mark.parametrize("criteria", [None, ["elbow"], ["gap", "stability"]])
@pytest.mark.parametrize(("k", "top"), [(range(2, 11), 8), (50, 8)])
def test_the_range_is_cut_to_the_rows(k, top, criteria):
    result = select_k(TRI[::40], k=k, criteria=criteria)
    assert result.table.index[-1] == top
    assert noted(result, "only 8 rows")


@pytest.mark.parametrize("X", [np.ones((1, 3)), np.ones((50, 2)), TRI[:2]])
def test_nothing_to_split(X):
    assert select_k(X).best_k == 1


@pytest.mark.parametrize(
    ("far", "clusters"), [([(500, 500)], [3]), ([(900, 0), (0, -2000), (-700, 700)], [3, 4, 5])]
)
def test_far_rows_get_centres_of_their_own(far, clusters):
    result = select_k(np.r_[TRI, far])
    assert (result.best_k, result.outlier_clusters) == (3 + len(far), clusters)
    assert np.bincount(result.labels)[:3].tolist() == [100, 100, 100]
    assert f"3 groups and {len(far)} outlying row" in result.summary()


def test_ten_far_rows_among_many():
    X = groups([*TRIANGLE, (3000, 3000)], [70_000, 70_000, 60_000, 10])
    result = select_k(X, k=range(1, 8), silhouette_sample=100)
    assert (result.best_k, result.outlier_clusters) == (4, [3])


def test_cosine_groups_by_direction():
    angles = np.radians(np.add.outer([0, 120, 240], [-5, 0, 5])).ravel()
    directions = np.c_[np.cos(angles), np.sin(angles)]
    result = select_k(np.r_[directions, 100 * directions], k=range(1, 7), metric="cosine")
    assert result.best_k == 3
    assert result.table.loc[3, "silhouette"] == pytest.approx(0.995759, abs=1e-6)


def test_bad_metrics_and_zero_rows_are_refused():
    with pytest.raises(ValueError, match="metric must be one of"):
        select_k(TRI, metric="jaccard")
    with pytest.raises(ValueError, match=r"[Rr]ow 300"):
        select_k(np.r_[TRI, [(0, 0)]], metric="cosine")


def test_auto_scaling():
    people = groups([(-1, -3, -3), (0, 3, -3), (1, 0, 3)])
    people *= np.array([12, 30_000, 9_000]) / people.std(axis=0)
    tables = {
        "wine": load_wine().data,
        "people": people,
        "digits": load_digits().data,
        "pairs": PAIRS,
    }
    scaled = {name for name, X in tables.items() if select_k(X, k=3, scale="auto").scaled}
    assert scaled == {"wine", "people"}
    assert select_k(tables["wine"], scale="auto").best_k == 3


def test_a_dominant_column_is_named():
    frame = pd.DataFrame(TRI, columns=["x", "y"])
    frame["id"] = np.random.default_rng(0).permutation(300) * 10
    assert noted(select_k(frame, columns=list(frame), scale=False), "Column 'id' holds")
    assert not noted(select_k(frame, columns=list(frame)), "holds")


def test_the_answer_does_not_drift():
    centers = [(0, 0, 0), (6, 0, 0), (0, 7, 0), (0, 0, 6), (9, 9, 9)]
    X = groups(centers, 80)
    results = [
        *(select_k(X, k=range(1, top)) for top in (6, 12, 50)),
        *(select_k(X, random_state=seed) for seed in (1, 2, 3)),
        *(select_k(X * unit + 7 * unit) for unit in (1e-9, 1e9)),
        *(select_k(groups(centers, size), silhouette_sample=100) for size in (800, 40_000)),
    ]
    assert [result.best_k for result in results] == [5] * len(results)


def test_stray_rows_of_heavy_tails_are_not_groups():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        noise = rng.normal(size=(1200, 64)) * np.sqrt(6 / rng.chisquare(8, (1200, 1)))
        assert (
            select_k(np.repeat(8 * np.eye(6, 64), 200, axis=0) + noise, k=range(1, 12)).best_k == 6
        )


def test_every_back_end_decides_alike(backend):
    X = np.r_[TRI[::2], [(400, 400)]] * [1, 5]
    result = select_k(X, k=range(1, 6), backend=backend, scale=True, n_init=2)
    assert (result.best_k, result.outlier_clusters) == (4, [3])


def test_rings_stay_whole():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 3000)
    X = groups(np.multiply(TRIANGLE, 6), 1000) + 15 * np.c_[np.cos(angles), np.sin(angles)]
    assert select_k(X, silhouette_sample=100).best_k == 3


@pytest.mark.parametrize("seed", range(4))
def test_a_few_huge_weights_do_not_make_outliers_of_the_other_groups(seed):
    weights = np.random.default_rng(seed).lognormal(0, 3, len(TRI))
    result = select_k(TRI, sample_weight=weights)
    assert (result.best_k, result.outlier_clusters) == (3, [])
