"""The contract: every back end's operations against the oracle."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from gpukselect.backends.formulas import priority
from gpukselect.backends.protocol import Centers, SamplingPlan
from gpukselect.criteria.silhouette import Silhouette
from gpukselect.data.block import Block, to_host
from gpukselect.data.space import Space

from . import naive

FLOATS = pytest.mark.parametrize("dtype", [np.float32, np.float64])
SHAPES = pytest.mark.parametrize(
    "shape", [(1, 1), (700, 1), (2300, 3), (515, 19), (300, 70), (70, 203)]
)


def close(actual, expected, dtype):
    tolerance = 3e-5 if dtype == np.float32 else 1e-10
    assert_allclose(to_host(actual), expected, tolerance, tolerance * np.abs(expected).max())


def problem(shape, dtype, ks=(1, 2, 7, 70)):
    rng = np.random.default_rng(shape)
    X = (rng.normal(size=shape) * 3 + 5).astype(dtype)
    weights = rng.integers(0, 4, len(X)) / 2
    weights[0] = 1
    space = Space(rng.normal(5, 1, shape[1]).astype(dtype), rng.uniform(1, 2, shape[1]), 2.0)
    return X, weights, space, Centers.stack(rng.normal(size=(k, shape[1])) for k in ks)


@pytest.mark.parametrize("given", ["f2", "f4", "f8", "u1", "i8", "?", ">f4"])
def test_prepare_converts_any_type_and_layout(engine, given):
    X = np.random.default_rng(0).integers(0, 9, (130, 12)).astype(given)
    space = replace(Space.identity(6, X.dtype), unit=4.0)
    for values in X[:, :6], np.asfortranarray(X[:, :6]), X[::-2, ::2]:
        rows = engine.prepare(values, space)
        assert rows.dtype == space.dtype
        assert_array_equal(to_host(rows), values / 4)


@FLOATS
@SHAPES
@pytest.mark.parametrize("spherical", [False, True])
def test_moments(engine, shape, dtype, spherical):
    X, weights, space, _ = problem(shape, dtype)
    space = replace(space, spherical=spherical)
    rows = naive.working(X, space)
    moments = engine.moments(Block(X, weights), space)
    mean = np.average(rows, axis=0, weights=weights)
    assert moments.weight == weights.sum()
    close(moments.mean, mean, dtype)
    close(1 + moments.squares, 1 + weights @ (rows - mean) ** 2, dtype)


@FLOATS
@SHAPES
def test_tally_and_label_find_the_nearest_centres(engine, shape, dtype):
    X, weights, space, centers = problem(shape, dtype)
    rows = naive.working(X, space)
    summed, labels = engine.cluster_sums(engine.hold(Block(X, weights)), space, centers, keep=True)
    assert_array_equal(to_host(engine.label(Block(X), space, centers)), to_host(labels))
    for span, found in zip(centers.spans(), to_host(labels), strict=True):
        assert_array_equal(found, naive.nearest(rows, centers.values[span]))
        totals, sums = naive.cluster_sums(rows, weights, centers.values[span], found)
        close(summed.totals[span], totals, dtype)
        close(summed.sums[span], sums, dtype)


@FLOATS
@SHAPES
def test_tally_by_given_labels(engine, shape, dtype):
    X, _, space, centers = problem(shape, dtype, ks=(3, 300))
    labels = np.random.default_rng(1).integers(0, [[3], [300]], (2, len(X)))
    summed, _ = engine.cluster_sums(Block(X, None, labels), space, centers)
    for span, given in zip(centers.spans(), labels, strict=True):
        totals, sums = naive.cluster_sums(naive.working(X, space), 1, centers.values[span], given)
        close(summed.totals[span], totals, dtype)
        close(summed.sums[span], sums, dtype)


@FLOATS
@SHAPES
def test_distances(engine, shape, dtype):
    X, _, space, centers = problem(shape, dtype, ks=(70,))
    rows = naive.working(X, space)
    points = np.vstack([centers.values, rows[:1] + 1e-3])
    found = to_host(engine.distances(Block(X), space, points))
    assert found.dtype == dtype
    rounding = 8 * np.finfo(dtype).eps  # of the working rows themselves
    assert_allclose(
        found, cdist(rows, points) * space.unit, 1e-3 if dtype == np.float32 else 1e-9, rounding
    )


def test_tally_when_hardly_two_rows_share_their_labels(engine):
    X, weights, space, centers = problem((6000, 30), np.float32, ks=range(20, 29))
    rows = naive.working(X, space)
    summed, labels = engine.cluster_sums(Block(X, weights), space, centers, keep=True)
    for span, found in zip(centers.spans(), to_host(labels), strict=True):
        totals, sums = naive.cluster_sums(rows, weights, centers.values[span], found)
        close(summed.totals[span], totals, X.dtype)
        close(summed.sums[span], sums, X.dtype)


def test_a_tie_goes_to_the_first_centre_whatever_its_number(engine):
    X = np.arange(140, dtype=np.float32)[:, None] + 0.5
    centers = Centers.stack([np.arange(141.0)[:, None]])
    labels = engine.label(Block(X), Space.identity(1, X.dtype), centers)
    assert_array_equal(to_host(labels)[0], np.arange(140))
    renamed = replace(centers, numbers=np.arange(141, dtype=np.int32)[::-1].copy())
    labels = engine.label(Block(X), Space.identity(1, X.dtype), renamed)
    assert_array_equal(to_host(labels)[0], renamed.numbers[:140])


def test_more_centres_than_a_byte_or_a_panel_holds(engine):
    X, _, space, centers = problem((400, 5), np.float64, ks=(200, 600))
    labels = to_host(engine.label(Block(X), space, centers))
    assert_array_equal(labels[1], naive.nearest(naive.working(X, space), centers.values[200:]))


@pytest.mark.parametrize("columns", [2, 40])
def test_rows_far_from_the_origin_are_measured_directly(engine, columns):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(500, columns)) + 3000).astype(np.float32)
    centers = X[:5].astype(float)
    summed, labels = engine.cluster_sums(
        Block(X), Space.identity(columns, X.dtype), Centers.stack([centers]), keep=True
    )
    assert_array_equal(to_host(labels)[0], naive.nearest(X, centers))
    assert summed.totals[:, 2].sum() == pytest.approx(naive.inertia(X, centers), 1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite_show(engine, bad):
    X, weights, space, centers = problem((300, 4), np.float32)
    X[200, 1], weights[200] = bad, 0
    assert engine.label(Block(X), space, centers) is None
    assert engine.distances(Block(X), space, centers.values) is None
    assert not np.isfinite(engine.cluster_sums(Block(X, weights), space, centers)[0].sums).all()
    assert not np.isfinite(engine.moments(Block(X, weights), space).squares[1])


@pytest.mark.parametrize("start", [0, 2**33])
def test_draw(engine, start):
    X, weights, space, centers = problem((2500, 3), np.float64, ks=(4,))
    squared = cdist(naive.working(X, space), centers.values, "sqeuclidean")
    importances = weights * (0.5 + squared.min(axis=1))
    priorities = priority(np.arange(start, start + len(X), dtype="u8"), np.uint64(7), importances)
    drawn = np.flatnonzero(priorities > 30)
    found = engine.draw(Block(X, weights, None, start), space, SamplingPlan(7, 30.0, 0.5, centers))
    assert 50 < len(drawn) < 1000
    assert_array_equal(found.positions, drawn)
    assert_allclose([found.importances, found.priorities], [importances[drawn], priorities[drawn]])
    assert_allclose(found.masses, np.bincount(squared.argmin(axis=1), weights))


@FLOATS
@pytest.mark.parametrize(("columns", "steps"), [(1, 100), (6, 2), (17, 100)])
def test_descend(engine, dtype, columns, steps):
    points, weights, _, _ = problem((150, columns), dtype)
    weights += 0.5
    stranded = np.vstack([points[:2], np.full(columns, 1e3)])
    starts = Centers.stack([points[:1], points[:4], points[10:30], stranded])
    centers, inertia, labels = engine.descend(points, weights, starts, steps)
    for at, span in enumerate(starts.spans()):
        means, expected = naive.lloyd(points, weights, starts.values[span], steps)
        assert_array_equal(labels[at], expected)
        close(centers.values[span], means, dtype)
        close(inertia[at], weights @ ((points - means[expected]) ** 2).sum(axis=1), dtype)


@pytest.mark.parametrize("distance", ["euclidean", "sqeuclidean", "manhattan"])
@pytest.mark.parametrize(
    ("columns", "dtype"),
    [(2, np.float32), (11, np.float32), (45, np.float32), (21, np.float64), (110, np.float64)],
)
def test_distance_sums(engine, distance, columns, dtype):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, [[2], [5]], (2, 600))
    X = (rng.normal(size=(600, columns)) + 500 * labels[0, :, None]).astype(dtype)
    weights = rng.random(600)
    sizes = [np.bincount(row, weights) for row in labels]
    scorer = Silhouette(Space.identity(columns, X.dtype), distance, sizes, 1.0)
    runs = scorer.runs(engine, Block(X, weights, labels))
    sums = to_host(engine.distance_sums(engine.prepare(X[:530], scorer.space), runs, distance))
    members = np.vstack([row == np.unique(row)[:, None] for row in labels]) * weights
    expected = members @ cdist(X, X[:530], {"manhattan": "cityblock"}.get(distance, distance))
    assert_allclose(sums, expected, 1e-5 if dtype == np.float32 else 1e-9)


def test_product(engine):
    left, right = np.random.default_rng(0).normal(size=(2, 600, 50)).astype(np.float32)
    found = engine.product(engine.xp.asarray(left), engine.xp.asarray(right).T)
    assert_allclose(to_host(found), left.astype(float) @ right.T, atol=3e-5)
