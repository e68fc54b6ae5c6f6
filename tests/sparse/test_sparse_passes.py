"""Each pass over sparse rows against the same sums on their dense copy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics as reference
from sklearn.preprocessing import normalize

from gpukselect import metrics
from gpukselect.backends.protocol import Centers
from gpukselect.backends.sparse_backend import SparseBackend
from gpukselect.data.block import Block, to_host
from gpukselect.data.space import Space
from gpukselect.data.sparse_rows import SparseRows, UsedColumns, stacked

from .matrices import counts


def scattered(rng, rows=150, columns=90, density=0.1):
    return rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < density)


@pytest.mark.parametrize("spherical", [False, True])
@pytest.mark.parametrize("shifted", [False, True])
def test_passes_match_the_dense_sums(engine, spherical, shifted):
    rng = np.random.default_rng(0)
    X, weights, axes = scattered(rng), rng.random(150), rng.normal(size=(5, 90))
    X[7] = 0
    space = Space(rng.normal(size=90) * shifted, rng.uniform(1, 3, 90), 2.0, spherical)
    rows = (X - space.shift) / (2 * space.scale)
    rows = normalize(rows) if spherical else rows
    groups = [0.1 * rng.normal(size=(k, 90)) for k in (1, 3, 40)]
    backend = SparseBackend(engine)
    backend.products.tile_values = 2000
    block = backend.hold(Block(SparseRows.of(sparse.csr_array(X)), weights))

    summed, labels = backend.cluster_sums(block, space, Centers.stack(groups), keep=True)
    distances = [cdist(rows, centers) for centers in groups]
    expected = [own.argmin(axis=1) for own in distances]
    np.testing.assert_array_equal(to_host(labels), expected)
    found = backend.label(block, space, Centers.stack(groups))
    np.testing.assert_array_equal(to_host(found), expected)
    members = np.vstack([np.eye(len(c))[own].T for c, own in zip(groups, expected, strict=True)])
    members *= weights
    np.testing.assert_allclose(summed.sums, members @ rows, atol=1e-10)
    totals = [(members * np.hstack(distances).T ** power).sum(axis=1) for power in range(3)]
    np.testing.assert_allclose(summed.totals.T, totals)
    np.testing.assert_allclose(
        to_host(backend.distances(block, space, groups[2])), 2 * distances[2]
    )

    moments = backend.moments(block, space)
    np.testing.assert_allclose(moments.mean, weights @ rows / weights.sum(), atol=1e-12)
    np.testing.assert_allclose(moments.squares, weights @ (rows - moments.mean) ** 2)
    scatter = axes @ (rows.T * weights) @ rows
    np.testing.assert_allclose(backend.scatter(block, space, axes), scatter, atol=1e-9)
    projected = backend.project(block, space, axes, np.ones(5), float)
    np.testing.assert_allclose(to_host(projected), rows @ axes.T - 1, atol=1e-10)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 12), st.integers(1, 9), st.sampled_from([0, 0.2, 1]))
def test_rows_are_cut_and_joined_as_arrays_are(seed, count, width, density):
    rng = np.random.default_rng(seed)
    X = scattered(rng, count, width, density)
    rows, cut = SparseRows.of_dense(X), rng.integers(count + 1)
    for which in slice(cut), slice(cut, None), slice(None, None, 3), rng.integers(count, size=5):
        np.testing.assert_array_equal(rows[which].dense(), X[which])
    np.testing.assert_array_equal(stacked([rows[cut:], rows[:cut]]).dense(), np.roll(X, -cut, 0))
    places = rng.permutation(width)[: 1 + width // 2]
    np.testing.assert_array_equal(UsedColumns(places, width).take(rows).dense(), X[:, places])


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "cosine"])
def test_silhouettes_match_scikit_learn(backend, metric):
    X, topics = counts()
    X = sparse.vstack([X, X[:5]])  # Copies of a row are at a distance of exactly 0.
    labels = np.r_[topics, topics[:4], 3]
    expected = reference.silhouette_samples(X.toarray(), labels, metric=metric)
    found = metrics.silhouette_samples(X, labels, metric=metric, backend=backend)
    np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize(
    "score",
    [metrics.silhouette_score, metrics.davies_bouldin_score, metrics.calinski_harabasz_score],
)
def test_scores_match_the_dense_copy(backend, score):
    (X, topics), rng = counts(), np.random.default_rng(0)
    labels, weights = [topics, rng.integers(7, size=len(topics))], rng.integers(3, size=len(topics))
    found = score(X, labels, sample_weight=weights, backend=backend)
    np.testing.assert_allclose(found, score(X.toarray(), labels, sample_weight=weights), rtol=1e-9)


def test_a_sampled_silhouette_matches_the_dense_copy(backend):
    (X, topics), options = counts(), {"sample_size": 80, "random_state": 0}
    found = metrics.silhouette_score(X, topics, backend=backend, **options)
    assert found == pytest.approx(metrics.silhouette_score(X.toarray(), topics, **options))
