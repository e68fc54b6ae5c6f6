"""The kind of answer, and the data that real users bring: copies, far rows and plain clouds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

from gpukselect import select_k

from .examples import TRI, groups

FOUR = groups(300, 10 * np.eye(4))


def answer(X, **options):
    result = select_k(X, **options)
    return result.best_k, result.structure


def customers(rows=3000, seed=0):
    """Skewed amounts that follow two smooth traits."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(rows, 2)) @ [[1, 0.8, 0.1, 0.5, -0.6], [0, 0.4, 1, -0.7, 0.5]]
    return np.exp(0.4 * (traits + 0.4 * rng.normal(size=traits.shape)))


def topics(count, rows=50, seed=0):
    """Vague groups among many noisy columns, like sentence embeddings."""
    rng = np.random.default_rng(seed)
    centers = rng.normal(size=(count, 24)) + np.repeat(rng.normal(size=(count // 4, 24)), 4, axis=0)
    X = np.repeat(centers, rows, axis=0) + 1.2 * rng.normal(size=(count * rows, 24))
    return X @ rng.normal(size=(24, 96)) + 2 * rng.normal(size=(len(X), 96))


@pytest.mark.parametrize(
    ("X", "k"),
    [
        (np.r_[groups(1000, [[50] * 3], spread=5), np.zeros((1000, 3))], 2),
        (np.r_[FOUR, np.zeros((1200, 4))], 5),
        (np.r_[FOUR, np.zeros((60_000, 4))], 5),
        (np.r_[FOUR, np.full((600, 4), -9999)], 5),
        (np.r_[FOUR, np.full((600, 4), -9999)].astype(np.float32), 5),
        (np.r_[FOUR, np.full((2000, 4), -999_999_999)].astype(np.float32), 5),
    ],
)
def test_a_block_of_equal_rows_is_a_group(X, k):
    result = select_k(X, silhouette_sample=100)
    assert (result.best_k, result.structure, result.outlier_clusters) == (k, "groups", [])
    assert len(set(result.labels[-600:])) == 1


def test_a_heavy_row_is_a_group_as_its_copies_are():
    weights = np.r_[np.ones(len(FOUR)), 1200]
    assert answer(np.r_[FOUR, np.zeros((1, 4))], sample_weight=weights) == (5, "groups")


@pytest.mark.parametrize("copies", [600, 2000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_block_too_far_to_measure_beside_the_rest_is_named(copies, dtype):
    X = np.r_[FOUR, np.full((copies, 4), np.finfo(np.float32).min)].astype(dtype)
    with pytest.raises(ValueError, match=r"-3\.40282e\+38"):
        select_k(X)


@pytest.mark.parametrize("spread", [0.5, 0.1, 0.01])
def test_a_tight_group_makes_no_outliers_of_the_others(spread):
    others = groups(150, [(40, 60), (60, 40), (75, 75)], spread=2)
    result = select_k(np.r_[groups(600, [(0, 0)], seed=1, spread=spread), others])
    assert (result.best_k, result.structure, result.outlier_clusters) == (4, "groups", [])


@pytest.mark.parametrize("m", range(3, 21))
def test_copies_of_a_few_points(m):
    points = np.random.default_rng(m).uniform(0, 1000, (m, 1 + m % 4))
    assert answer(np.repeat(points, 200, axis=0), silhouette_sample=100) == (m, "groups")


@pytest.mark.parametrize("seed", range(3))
def test_counts_as_weights_give_the_answer_of_the_rows(seed):
    X = np.round(groups(2000, [(0, 0), (4, 0)], seed=seed))
    distinct, counts = np.unique(X, axis=0, return_counts=True)
    rows, weighted = select_k(X), select_k(distinct, sample_weight=counts)
    assert (rows.best_k, rows.structure) == (weighted.best_k, weighted.structure) == (2, "groups")
    assert rows.confidence == weighted.confidence


def shoppers(seed):
    rng = np.random.default_rng(seed)
    parts = [rng.uniform((39, 40), (68, 60), (80, 2))]
    parts += [rng.uniform((15, low), (39, high), (22, 2)) for low, high in [(3, 40), (61, 99)]]
    for low, high in (1, 39), (63, 97):
        parts.append(np.c_[70 + rng.exponential(17, 38), rng.uniform(low, high, 38)])
    return np.round(np.vstack(parts))


def test_boxes_of_shoppers_give_five_or_say_that_it_is_close():
    """On about one draw in fifty, chance opens a gap in a box or bridges two."""
    results = [select_k(shoppers(seed)) for seed in range(40)]
    missed = [result for result in results if result.best_k != 5]
    assert len(missed) <= 2
    assert all(result.confidence == "low" and 5 in result.alternatives for result in missed)


@pytest.mark.parametrize("seed", range(3))
def test_clutter_makes_no_groups(seed):
    X = groups(1250, 10 * np.eye(4), seed=seed)
    clutter = np.random.default_rng(seed).uniform(-1.5, 1.5, (50, 4)) * np.ptp(X, axis=0) + 5
    assert answer(np.r_[X, clutter]) == (4, "groups")


def test_far_rows_that_cost_no_group_its_centre_get_none():
    assert answer(np.r_[TRI, [(40, 40)]]) == (3, "groups")


def test_more_far_rows_than_the_usual_range_has_centres():
    far = np.random.default_rng(0).normal(size=(30, 4)) * 1e5
    result = select_k(np.r_[FOUR, far])
    assert (result.best_k, len(result.outlier_clusters)) == (34, 30)


@pytest.mark.parametrize("seed", range(4))
def test_heavy_tails_are_not_groups(seed):
    result = select_k(np.random.default_rng(seed).standard_t(2, (2000, 2)))
    assert result.structure != "groups"
    assert (result.best_k == 1) == ("No clusters" in result.reason)


@pytest.mark.parametrize("seed", range(3))
def test_long_groups_that_k_means_cuts_across_are_not_claimed(seed):
    result = select_k(groups(500, [(0, 0), (0, 10)], seed=seed) * [12, 1])
    follows = adjusted_rand_score(np.repeat([0, 1], 500), result.labels) > 0.9
    assert follows or result.confidence != "high"
    assert follows or (result.best_k, result.structure) != (2, "groups")


def test_noise_columns_that_drown_the_groups_are_named():
    noise = np.random.default_rng(1).normal(0, 10_000, (1200, 2))
    result = select_k(np.c_[FOUR[:, :3], noise])
    assert result.confidence != "high"
    assert any("Columns 3, 4 hold" in note for note in result.notes)


@pytest.mark.parametrize(("columns", "spread"), [(0, 0), (60, 1), (2, 0)])
def test_families_very_far_apart(columns, spread):
    X = np.c_[FOUR, groups(1200, np.zeros((1, columns)), seed=1, spread=spread)]
    assert answer(np.r_[X, X + 1e8]) == (8, "groups")


@pytest.mark.parametrize("X", [load_wine().data, np.log(customers()) * [1, 10, 100, 1000, 5]])
def test_standardising_by_choice_or_by_request_is_the_same(X):
    auto, asked = (select_k(X, scale=scale) for scale in ("auto", True))
    assert auto.to_dict() | {"preparation": None} == asked.to_dict() | {"preparation": None}


@pytest.mark.parametrize("seed", range(3))
def test_a_cloud_gets_useful_segments(seed):
    result = select_k(customers(seed=seed), scale=True)
    assert result.structure == "segments"
    assert 3 <= result.best_k <= 6
    assert np.bincount(result.labels).min() > 0.02 * result.rows
    assert "continuous cloud" in result.reason
    assert "thin out" not in result.reason
    assert "Structure: segments" in result.summary()


def test_rare_flags_make_no_segments_and_no_valleys():
    flags = np.random.default_rng(1).random((3000, 4)) < 0.01
    result = select_k(np.c_[customers(), flags], scale=True)
    assert result.structure == "segments"
    assert np.bincount(result.labels).min() > 0.02 * result.rows


def test_a_wild_row_does_not_cost_a_cloud_its_segments():
    result = select_k(np.r_[customers(), [[9999] * 5]])
    assert (result.structure, result.outlier_clusters) == ("segments", [result.best_k - 1])
    assert result.best_k > 3


@pytest.mark.parametrize("shape", [(300, 3), (2000, 2), (2000, 5), (1000, 40), (50_000, 4)])
def test_a_round_cloud_has_no_split(shape):
    result = select_k(np.random.default_rng(0).normal(size=shape), silhouette_sample=100)
    assert (result.best_k, result.structure) == (1, "none")
    assert not result.labels.any()


@pytest.mark.parametrize("k", [None, range(2, 9), [2, 6, 12], range(5, 70)])
@pytest.mark.parametrize("X", [TRI, load_iris().data, customers(500), topics(8)])
def test_the_answer_and_its_alternatives_follow_the_support(X, k):
    result = select_k(X, k=k)
    support = result.table["support"]
    assert support.between(0, 1).all()
    named = [result.best_k, *result.alternatives]
    assert support[named].tolist() == support.nlargest(len(named)).tolist()
    assert (result.confidence == "high") <= (support.max() >= 0.93)


def test_a_range_on_a_cloud_gives_its_most_useful_k_and_points_outside():
    result = select_k(customers(), k=range(7, 12), scale=True)
    assert (result.best_k, result.structure, result.confidence) == (7, "segments", "low")
    assert "not asked for" in result.notes[0]


def test_many_vague_topics_are_counted_whatever_the_seed_and_the_order():
    X = topics(40)
    orders = [np.random.default_rng(seed).permutation(len(X)) for seed in range(3)]
    picks = [select_k(X[order], random_state=at).best_k for at, order in enumerate(orders)]
    assert 35 <= min(picks) <= max(picks) <= 45


def test_close_counts_are_not_called_with_confidence():
    result = select_k(load_digits().data)
    assert 9 <= result.best_k <= 15
    assert result.confidence == "low"
    assert result.alternatives


def test_named_criteria_make_no_claim_about_structure():
    result = select_k(pd.DataFrame(TRI), criteria=["silhouette"])
    assert (result.best_k, result.structure, "support" in result.table) == (3, None, False)
    assert "Structure" not in result.summary()


def test_every_back_end_finds_the_same_segments(backend):
    X = customers(400)
    options = {"k": range(1, 7), "n_init": 2, "scale": True}
    result, expected = (select_k(X, backend=name, **options) for name in (backend, "numpy"))
    assert (result.best_k, result.structure) == (expected.best_k, "segments")
    np.testing.assert_allclose(result.table["support"], expected.table["support"], atol=0.1)


@pytest.mark.parametrize("columns", [1, 3, 5])
def test_unrelated_skewed_columns_are_not_taken_for_a_round_cloud(columns):
    assert select_k(np.random.default_rng(0).gamma(2, size=(3000, columns))).structure == "segments"


def test_hundreds_of_clear_groups_are_found_in_a_stepped_range():
    X = groups(20, np.random.default_rng(0).uniform(0, 200, (240, 6)))
    result = select_k(X, k=range(200, 300, 10), n_init=1, silhouette_sample=100)
    assert (result.best_k, result.structure, result.confidence) == (240, "groups", "high")
