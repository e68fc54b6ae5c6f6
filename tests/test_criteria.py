"""BIC, the gap statistic and stability, and deciding by named criteria."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import adjusted_rand_score

from gpukselect import select_k
from gpukselect.criteria.gap import gap, gap_pick
from gpukselect.criteria.options import CRITERIA, DEFAULT_CRITERIA
from gpukselect.criteria.stability import adjusted_rands

from .test_choosing import PAIRS, TEN, TRI, TRIANGLE, groups, noted


def test_gap_and_its_standard_error():
    value, error = gap(np.array([[10.0], [100], [1000]]), np.array([20.0]))
    np.testing.assert_allclose([value[0], error[0]], [1.609438, 2.170898], rtol=1e-6)


def test_gap_picks_the_smallest_k_near_the_maximum():
    values = pd.Series([0.10, 0.14, 0.50, 0.48, 0.70, 0.72], range(1, 7))
    assert gap_pick(values, pd.Series(0.05, values.index)) == 5


def test_the_gap_of_a_tilted_box_is_near_zero():
    X = np.random.default_rng(0).random((6000, 2)) * [5, 1] @ [[0.6, 0.8], [-0.8, 0.6]]
    assert select_k(X, k=range(1, 5), criteria=["gap"]).table["gap"].abs().max() < 0.1


def test_bic_is_the_penalised_likelihood():
    X = TRI[50:] * 37
    result = select_k(X, k=3, criteria=["bic"])
    residuals = X - result.centers[result.labels]
    shares = np.bincount(result.labels)[result.labels] / len(X)
    likelihood = np.log(shares).sum() + norm.logpdf(residuals, scale=residuals.std()).sum()
    assert result.table.loc[3, "bic"] == pytest.approx(9 * np.log(len(X)) - 2 * likelihood)


def test_whole_weights_score_as_repeated_rows():
    weights = np.random.default_rng(0).integers(1, 4, len(TRI))
    options = {"k": 3, "criteria": ["bic", "gap"]}
    weighted = select_k(TRI, sample_weight=weights, **options).table.loc[3]
    repeated = select_k(np.repeat(TRI, weights, axis=0), **options).table.loc[3]
    assert weighted["bic"] == pytest.approx(repeated["bic"])
    assert weighted["gap"] == pytest.approx(repeated["gap"], abs=2 * repeated["gap_se"])


def test_adjusted_rand_matches_scikit_learn():
    rng = np.random.default_rng(0)
    first = rng.integers(0, 30, 500).astype(np.uint8)
    second = np.where(rng.random(500) < 0.7, first // 2, 19).astype(np.uint8)
    expected = adjusted_rand_score(first, second)
    assert adjusted_rands(np.array([first, second]), np.ones(500))[0, 1] == pytest.approx(expected)


@pytest.mark.parametrize("size", [100, 5000])
def test_every_criterion_finds_plain_groups(size):
    result = select_k(
        groups(TRIANGLE, size), k=range(1, 7), criteria=CRITERIA, silhouette_sample=500
    )
    assert result.picks == dict.fromkeys(CRITERIA, 3)
    assert (result.best_k, result.confidence) == (3, "medium")
    assert np.isnan(result.table.loc[1, "stability"])
    assert result.table.loc[3, "stability"] > 0.99 > result.table.loc[5, "stability"]


def test_the_default_set():
    assert tuple(select_k(TRI, k=range(1, 5)).picks) == DEFAULT_CRITERIA


def test_only_the_named_criteria_decide():
    assert select_k(PAIRS, k=range(1, 9), criteria="silhouette").best_k == 2
    result = select_k(PAIRS, k=range(1, 9), criteria=["bic", "silhouette"])
    assert (result.best_k, result.alternatives, result.confidence) == (4, [2], "low")
    assert list(select_k(TRI, criteria=["elbow"]).table) == ["inertia", "distortion"]


def test_a_pick_at_the_top_of_the_range_is_doubted():
    result = select_k(TEN, k=range(2, 8), criteria=["bic"])
    assert (result.best_k, result.confidence) == (7, "low")
    assert noted(result, "too short")


def test_a_criterion_with_no_value_has_no_pick():
    result = select_k(TRI, k=1, criteria=["silhouette"])
    assert (result.best_k, result.picks) == (1, {})


@pytest.mark.parametrize("criteria", [[], ["silhuette"], 3])
def test_unknown_criteria_are_refused(criteria):
    with pytest.raises(ValueError, match="criteria"):
        select_k(TRI, criteria=criteria)


def test_resampled_criteria_run_on_every_back_end(backend):
    result = select_k(TRI[::3], k=[2, 3], criteria=["gap", "stability"], backend=backend)
    assert result.picks == {"gap": 3, "stability": 3}
