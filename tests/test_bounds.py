"""Ruling centres out along a few axes changes no label."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

from gpukselect.backends.numpy import cpu_bounds
from gpukselect.backends.numpy.cpu_backend import NumpyBackend, _readable
from gpukselect.backends.numpy.cpu_nearest import Stack
from gpukselect.backends.numpy.tiles import Frame
from gpukselect.backends.protocol import Centers
from gpukselect.data.block import Block
from gpukselect.data.space import Space
from gpukselect.kmeans import fit
from gpukselect.kmeans.projection import principal_components
from gpukselect.partitions.local import Local

from . import naive


def flat(rng, count, columns=141):
    """Rows whose variance falls quickly from one direction to the next."""
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(columns, columns)))[0]
    return rng.normal(size=(count, columns)) * 0.9 ** np.arange(columns) @ turn


DRAWS = {
    "flat": flat,
    "round": lambda rng, count: rng.normal(size=(count, 141)),
    "tied": lambda rng, count: rng.integers(0, 2, (count, 141)) * (np.arange(141) % 20 == 0),
    "far from the origin": lambda rng, count: flat(rng, count) + 3000,
    "tight groups": lambda rng, count: flat(rng, count) + rng.integers(-1, 2, (count, 1)) * 1e4,
    "a wild row": lambda rng, count: flat(rng, count) * np.r_[1e9, np.ones(count - 1)][:, None],
}


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_labels_are_those_of_the_full_product(draw, dtype):
    rng, space = np.random.default_rng(1), Space.identity(141, dtype)
    X = _readable(DRAWS[draw](rng, 333), dtype)
    centers = Centers.stack(DRAWS[draw](rng, k) for k in (1, 7, 64, 150))
    with NumpyBackend(1) as backend:
        expected = backend.label(Block(X), space, centers)
        axes = principal_components(backend, centers.values, 127).axes
    frame, stack, origin = Frame.of(space), Stack.of(centers, space.dtype), X[5].astype(float)
    for width in cpu_bounds.WIDTHS:
        bounds = cpu_bounds.Bounds.of(centers, origin, axes[:, : width - 1], space.dtype)
        found = np.empty(expected.shape, np.int32)
        measured = cpu_bounds.label(X, frame, stack, bounds, found)
        assert_array_equal(found, expected)
        assert draw != "flat" or measured < 0.05 * len(X) * len(centers.values)


@pytest.mark.parametrize("spherical", [False, True])
def test_a_long_pass_uses_bounds_and_stays_exact(engine, monkeypatch, spherical):
    rng, calls, label = np.random.default_rng(2), [], cpu_bounds.label
    X, weights = flat(rng, 400) * 3 + 1, rng.uniform(0, 2, 400)
    space = replace(Space.identity(141, X.dtype, spherical), shift=np.ones(141), unit=4.0)
    rows = naive.working(X, space)
    centers = {k: naive.working(flat(rng, k) * 3 + 1, space) for k in (30, 300)}
    monkeypatch.setattr(fit, "BOUNDED_FROM", 0)
    monkeypatch.setattr(cpu_bounds, "label", lambda *a: calls.append(len(a[0])) or label(*a))
    for k, found in fit.measure(Local(engine, Block(X, weights)), space, centers, True).items():
        assert_array_equal(found.labels, naive.nearest(rows, centers[k]))
        assert found.inertia == pytest.approx(naive.inertia(rows, centers[k], weights), 1e-9)
    assert sum(calls) > len(X) or engine.name != "numpy"


def test_principal_components_are_those_of_the_repeated_rows(engine):
    rng = np.random.default_rng(3)
    X, repeats = flat(rng, 300, 40) + 5, rng.integers(1, 4, 300)
    found = principal_components(engine, X, 24, repeats)
    expected = PCA(3, svd_solver="full").fit(X.repeat(repeats, axis=0))
    assert_allclose(found.mean, expected.mean_)
    assert_allclose(found.axes[:, :3].T, expected.components_, atol=1e-4)
    assert_allclose(found.variances[:3], expected.explained_variance_ * (1 - 1 / repeats.sum()))
