"""What must hold for any data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gpukselect

from . import naive

seeded = settings(max_examples=40, deadline=None, derandomize=True, database=None)
SCORES = {
    gpukselect.silhouette_score: lambda X, labels: naive.silhouettes(X, labels).mean(),
    gpukselect.davies_bouldin_score: naive.davies_bouldin,
    gpukselect.calinski_harabasz_score: naive.calinski_harabasz,
}


@st.composite
def labelled(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    k, columns = draw(st.integers(2, 6)), draw(st.sampled_from([1, 2, 5, 9, 40]))
    labels = np.r_[:k, rng.integers(0, k, draw(st.integers(2, 90)))]
    centers = rng.normal(size=(k, columns)) * draw(st.sampled_from([0, 3, 300]))
    return centers[labels] + rng.standard_t(3, (len(labels), columns)), labels, rng


@pytest.mark.parametrize("score", SCORES)
@seeded
@given(labelled(), st.floats(-1e4, 1e4), st.sampled_from([1e-12, 1, 1e12]))
def test_scores_match_the_oracle_in_any_order_place_unit_and_names(score, data, shift, unit):
    X, labels, rng = data
    order, names = rng.permutation(len(X)), rng.permutation(list("abcdef"))
    moved = score((X[order] + shift) * unit, names[labels[order]])
    assert_allclose([score(X, labels), moved], SCORES[score](X, labels), 1e-6, 1e-9)


@pytest.mark.parametrize("score", SCORES)
@seeded
@given(labelled())
def test_weights_equal_repeats(score, data):
    X, labels, rng = data
    counts = rng.integers(0, 4, len(X))
    counts[:2] += 4
    repeated = score(np.repeat(X, counts, axis=0), np.repeat(labels, counts))
    assert_allclose(score(X, labels, sample_weight=counts), repeated, 1e-7, 1e-9)


@seeded
@given(labelled(), st.booleans(), st.sampled_from([np.float32, np.float64]), st.booleans())
def test_a_sweep_is_sound_at_every_k(data, rounded, dtype, weighted):
    X, _, rng = data
    X = (np.round(X) if rounded else X).astype(dtype)
    weights = rng.random(len(X)) + 0.01 if weighted else np.ones(len(X))
    result = gpukselect.select_k(
        X, k=range(1, 13), criteria=["elbow"], sample_weight=weights, n_init=1
    )
    assert len(result.table) == min(12, len(np.unique(X, axis=0)))
    assert result.table.inertia.is_monotonic_decreasing
    for k, inertia in result.table.inertia.items():
        labels, centers = result.labels_for(k), result.centers_for(k)
        own = weights @ ((X - centers[labels]) ** 2).sum(axis=1)
        assert_allclose([own, inertia], naive.inertia(X, centers, weights), 2e-4, 1e-6)
        assert_array_equal(labels, result.predict(X, k))
        sizes = np.bincount(labels, weights, k)
        assert sizes.min() > 0
        assert (np.diff(sizes) <= 1e-9).all()


@pytest.mark.parametrize("seed", range(3))
def test_inertia_never_rises_on_large_noise(seed):
    X = np.random.default_rng(seed).normal(size=(60_000, 150)).astype(np.float32)
    table = gpukselect.select_k(X, k=range(1, 13), criteria=["elbow"], n_init=1).table
    assert len(table) == 12
    assert table.inertia.is_monotonic_decreasing
