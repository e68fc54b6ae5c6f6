"""Large k, which grows by splitting clusters, and what the passes over all rows cost."""

from dataclasses import dataclass, field
from operator import add

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

from gpukselect import select_k
from gpukselect.backends.numpy.cpu_backend import NumpyBackend
from gpukselect.data.block import Block
from gpukselect.kmeans import growth, sweep
from gpukselect.kmeans.dataset import Dataset
from gpukselect.kmeans.sample_fits import SampleFits
from gpukselect.partitions.local import Local
from gpukselect.partitions.opening import open_rows

from . import naive
from .examples import groups


def fit(X, k, **options):
    return select_k(X, k=k, **{"criteria": ["elbow"], "backend": "numpy"} | options)


def scattered(count, size, columns, apart, seed=0):
    centers = np.random.default_rng(seed).normal(size=(count, columns)) * apart
    return groups(size, centers, seed + 1, dtype=np.float32)


def grown(engine, X, weights, ks, **options):
    block = Block(engine.xp.asarray(X), weights)
    return sweep.fit_sample(engine, block, ks, 0, np.random.default_rng(0), **options)


@pytest.mark.parametrize("columns", [1, 8, 21])
def test_a_grown_fit_is_exact_while_every_centre_is_a_candidate(engine, columns):
    rng = np.random.default_rng(columns)
    X, weights = rng.normal(size=(701, columns)), rng.uniform(0.1, 3, 701)
    for k, found in grown(engine, X, weights, [1, 2, 7, 8, 16]).items():
        labels = naive.nearest(X, found.centers)
        lengths = np.linalg.norm(X - found.centers[labels], axis=1)
        assert_allclose(found.weights, np.bincount(labels, weights))
        assert_allclose(found.distances, np.bincount(labels, weights * lengths))
        assert_allclose(found.inertias, np.bincount(labels, weights * lengths**2))
        means = [np.average(X[labels == c], 0, weights[labels == c]) for c in range(k)]
        assert_allclose(found.means, means, atol=1e-12)


def test_growth_ends_with_the_distinct_rows(engine):
    X = np.repeat(np.random.default_rng(0).normal(size=(50, 3)), 7, axis=0)
    fits = grown(engine, X, np.full(len(X), 0.3), range(48, 54))
    assert list(fits) == [48, 49, 50]
    assert fits[49].inertia > fits[50].inertia == 0


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_labels_and_inertia_are_exact_at_large_k(metric):
    X = scattered(30, 800, 70, 0.5)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    result = fit(X, [20, 40, 41, 90], metric=metric)
    assert result.table.inertia.is_monotonic_decreasing
    for k in 40, 90:
        centers = result.centers_for(k)
        assert_array_equal(result.labels_for(k)[:2000], naive.nearest(X[:2000], centers))
        inertia = np.square(X - centers[result.labels_for(k)]).sum(dtype=float)
        assert result.table.inertia[k] == pytest.approx(inertia, 1e-5)
        assert np.bincount(result.labels_for(k), minlength=k).all()


def test_inertia_at_large_k_matches_ten_restarts_of_scikit_learn():
    X = load_digits().data
    with threadpool_limits(1):
        theirs = [KMeans(k, n_init=10, random_state=0).fit(X).inertia_ for k in (50, 120)]
    assert (fit(X, [50, 120]).table.inertia / theirs).max() <= 1.005


@pytest.mark.parametrize(("columns", "apart"), [(2, 5000), (12, 8), (100, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_each_of_many_uneven_groups_gets_a_centre(columns, apart, seed):
    sizes = np.random.default_rng(seed).integers(8, 60, 300)
    labels = fit(scattered(300, sizes, columns, apart, seed), 300, random_state=seed).labels
    assert sorted(np.bincount(labels)) == sorted(sizes)


@pytest.mark.parametrize("far", [1e7, -3.4e38])
def test_one_wild_row_spoils_no_grown_centre(far):
    X = scattered(61, [30] * 60 + [1], 64, 3)
    X[-1] = far
    assert np.bincount(fit(X, 61).labels).tolist() == [30] * 60 + [1]


def test_fine_structure_far_from_the_origin_is_fitted_as_well_as_near_it():
    near, far = (groups(1500, [[-gap, 0], [gap, 0]], dtype=np.float32) for gap in (10, 30_000))
    assert fit(far, 400).table.inertia[400] < 1.05 * fit(near, 400).table.inertia[400]


@pytest.mark.parametrize("seed", range(6))
def test_every_k_is_filled_whatever_the_weights(seed):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(900, 9)) + rng.integers(0, 3, (900, 1)) * 1e4).astype(np.float32)
    ks = [250, 600, 899, 900]
    assert fit(X, ks, sample_weight=rng.lognormal(0, 4, 900)).table.index.tolist() == ks


def test_the_elbow_is_found_among_steps_of_large_k():
    assert fit(scattered(120, 30, 64, 3), range(40, 201, 40)).best_k == 120


def test_threads_change_no_grown_fit():
    X = scattered(30, 400, 64, 0.5)
    assert_array_equal(*(fit(X, 70, n_jobs=jobs).centers for jobs in (1, 3)))


def test_one_k_with_nothing_to_decide_is_fitted_alone(monkeypatch):
    asked, fitted = [], SampleFits.fitted
    monkeypatch.setattr(SampleFits, "fitted", lambda s, ks: asked.extend(ks) or fitted(s, ks))
    result = fit(scattered(4, 50, 3, 10), 6)
    assert (asked, result.best_k) == ([6], 6)


@dataclass(frozen=True)
class Counted(Local):
    rounds: list = field(default_factory=list)

    def reduce(self, task, merge=add):
        self.rounds.append(task)
        return super().reduce(task, merge)


def finished(X, resident):
    """The inertia at each k, and the rounds that the sample's fits took to finish."""
    rng = np.random.default_rng(0)
    with NumpyBackend() as backend:
        parts = Counted(backend, Block(X), resident)
        data = Dataset.read(parts, None, rng).viewed()
        sample = data.sample(sweep.sample_size(data, 9), 9, rng)
        fits = SampleFits.of(data, sample, 2, rng).fitted(range(2, 10)).fits
        parts.rounds.clear()
        fits = sweep.finish(data, sample, fits)
    return [fit.inertia for fit in fits.values()], len(parts.rounds)


@pytest.mark.parametrize("count", [9000, 11_000, 40_000])
@pytest.mark.parametrize(("copied", "tolerance"), [(2**24, 1e-9), (0, 5e-3)])
def test_rows_elsewhere_take_few_rounds_at_any_size(monkeypatch, count, copied, tolerance):
    monkeypatch.setattr(sweep, "COPIED_VALUES", copied)
    X = np.random.default_rng(0).normal(size=(count, 4))
    (expected, passes), (found, rounds) = finished(X, True), finished(X, False)
    assert rounds <= (2 if copied else 4)
    assert passes > 4 or count == 9000
    assert_allclose(found, expected, tolerance)


@pytest.mark.parametrize("size", [1, 1e-25, 1e25])
@pytest.mark.parametrize("far", [0, 3])
def test_the_draw_is_even_only_where_no_row_is_far(size, far):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 48))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    X[20_000 : 20_000 + far] += 20
    with open_rows((X * size).astype(np.float32), centers=9, backend="numpy") as opened:
        data = Dataset.read(opened.parts, None, rng).viewed()
        sample = data.sample(2000, 9, rng)
    assert data.stats.moments.longest >= 0.999 * size * np.linalg.norm(X, axis=1).max()
    assert (np.ptp(sample.weights) == 0) == (size == 1 and not far)
    assert np.isin(20_000 + np.arange(far), sample.positions).all()
    assert sample.weights.sum() == pytest.approx(len(X), rel=0.08)


def test_a_swap_that_loses_is_not_tried_again_and_again(monkeypatch):
    X = np.random.default_rng(0).normal(size=(12_000, 200)).astype(np.float32)
    X += np.random.default_rng(1).normal(size=(20, 200)).repeat(600, axis=0) * 3
    swaps, rounds = growth._Clusters._swaps, []

    def losing(self, best, taken, tolerance):
        rounds.append(self.count)
        found = swaps(self, best, taken, tolerance)
        return found if taken or len(best) < 3 else best[None, :3]

    monkeypatch.setattr(growth._Clusters, "_swaps", losing)
    select_k(X, 40, criteria=["elbow"], backend="numpy")
    assert rounds.count(40) < growth.REPAIRS
