"""The parts of the decision, against their slow twins and on inputs with a known outcome."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from gpukselect.backends.numpy.cpu_backend import NumpyBackend
from gpukselect.criteria.stability import adjusted_rands
from gpukselect.data.block import Block
from gpukselect.decision import weights
from gpukselect.decision.copies import Copies
from gpukselect.decision.evidence import Evidence
from gpukselect.decision.measurements import measurements
from gpukselect.decision.neighbours import nearest_neighbours
from gpukselect.decision.resampling import refits
from gpukselect.decision.rule import blurred, support_for
from gpukselect.decision.segments import CLOSE, run_off, segmentations
from gpukselect.decision.valleys import filled_in, thinning
from gpukselect.decision.verdict import from_support
from gpukselect.kmeans.lloyd import CONVERGED
from gpukselect.kmeans.sample_fits import SampleFits

from . import naive
from .examples import TRI, groups

CPU = NumpyBackend(1)
SETTINGS = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def trial_of(X, ks):
    ones = np.ones(len(X))
    return SampleFits(CPU, Block(X, ones), ones, False, 3, np.random.default_rng(0)).fitted(
        ks, CONVERGED
    )


def evidence_of(X, top=8):
    return Evidence.of(trial_of(X, range(1, top + 1)))


@pytest.mark.parametrize(
    ("sizes", "columns", "apart"), [([90, 60, 40], 2, 6), ([100] * 4, 7, 4), ([25, 20], 3, 9)]
)
def test_the_rule_against_its_twin(sizes, columns, apart):
    X = groups(sizes, apart * np.eye(len(sizes), columns))
    sample_fits = trial_of(X, range(1, 7))
    evidence = Evidence.of(sample_fits)
    labelings = [naive.nearest(X, fit.centers) for fit in sample_fits.fits.values()]
    expected = naive.measurements(X, labelings)
    found = pd.DataFrame(measurements(evidence), list(evidence.splits))
    pd.testing.assert_frame_equal(found, expected, atol=1e-5)

    support = support_for(evidence)
    assert (support.best, support.grouped) == (len(sizes), True)
    twin = naive.group_support(expected, weights.COUNT, weights.GROUPS)
    assert_allclose(support.at(range(2, 7))[len(sizes) - 2 :], twin[len(sizes) - 2 :], atol=1e-3)


@SETTINGS
@given(st.integers(2, 700), st.integers(1, 20), st.sampled_from(["f4", "f8"]), st.integers(0, 99))
def test_nearest_neighbours_against_their_twin(rows, columns, dtype, seed):
    X = np.random.default_rng(seed).normal(size=(rows, columns)).astype(dtype)
    found, expected = nearest_neighbours(CPU, X), naive.neighbours(X, min(15, rows - 1))
    assert_allclose(*(np.linalg.norm(X[at] - X[:, None], axis=2) for at in (found, expected)), 1e-5)


@SETTINGS
@given(st.integers(2, 9), st.integers(2, 9), st.integers(0, 99))
def test_the_adjusted_rand_index(one, other, seed):
    rng = np.random.default_rng(seed)
    first = rng.integers(one, size=80, dtype=np.int32)
    second = np.where(rng.random(80) < 0.5, first, rng.integers(other, size=80, dtype=np.int32))
    masses = rng.exponential(size=80)
    assert_allclose(
        adjusted_rands(np.array([first, second]), masses)[0, 1],
        naive.adjusted_rand(first, second, masses),
    )
    assert_allclose(
        adjusted_rands(np.array([first, second]), np.ones(80))[0, 1],
        adjusted_rand_score(first, second),
    )


@pytest.mark.parametrize("step", [0, 1])
def test_the_order_of_the_rows_moves_no_measurement(step):
    X = groups(900, [[0] * 60, [1] * 60, [2] * 30 + [0] * 30])
    X = np.round(X) if step else X
    sample_fits, order = trial_of(X, range(1, 6)), np.random.default_rng(1).permutation(len(X))
    shuffled = replace(sample_fits.subset(order), fits=sample_fits.fits)
    first, second = (
        pd.DataFrame(measurements(Evidence.of(each))) for each in (sample_fits, shuffled)
    )
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(
    ("X", "thins", "filled"),
    [
        (groups(1000, [(0, 0), (4, 0)]), True, False),
        (groups(2000, [(0, 0)]) * [3, 1], False, True),
        (np.random.default_rng(0).random((4000, 2)) * [2, 1], False, True),
        (np.random.default_rng(0).exponential(size=(4000, 1)), False, True),
        (np.random.default_rng(0).random((30, 2)), False, False),
    ],
    ids=["two bells", "one bell", "flat", "skewed", "too few to tell"],
)
def test_a_valley_is_seen_only_where_there_is_one(X, thins, filled):
    profiles = evidence_of(X, 2).splits[2].profiles
    assert (thinning(profiles).tolist(), filled_in(profiles).tolist()) == (
        [thins] * 2,
        [filled] * 2,
    )


@pytest.mark.parametrize("shape", [(300, 48), (2000, 48), (8000, 10)])
def test_clusters_of_noise_have_no_clear_borders(shape):
    splits = evidence_of(np.random.default_rng(0).normal(size=shape)).splits.values()
    assert np.concatenate([thinning(split.profiles) for split in splits]).mean() < 0.1


def test_groups_in_many_columns_have_clear_borders():
    assert thinning(evidence_of(groups(300, 5 * np.eye(6, 48))).splits[6].profiles).all()


@pytest.mark.parametrize(
    ("rounded", "counts", "observations"),
    [
        (False, [7] * 25, [1] * 25),
        (False, [1, 2, 3, 4, 5] * 5, [1] * 25),
        (False, [1000] + [1] * 24, [500] + [1] * 24),
        (True, [10, 20, 30, 40, 50] * 5, [1, 2, 3, 4, 5] * 5),
        (True, [7] * 25, [1] * 25),
    ],
)
def test_how_many_observations_copies_are(rounded, counts, observations):
    rng = np.random.default_rng(0)
    distinct = np.indices((5, 5)).reshape(2, -1).T * 0.5 if rounded else rng.normal(size=(25, 2))
    copies = Copies.of(distinct, np.array(counts, float), 10_000, rng)
    assert copies.observations.tolist() == observations
    assert copies.steps.tolist() == [0.5 * rounded] * 2


def test_a_k_that_only_sets_strays_apart_is_no_candidate():
    evidence = evidence_of(np.r_[TRI, [(60, 60)]], 5)
    assert evidence.groups == {1: 1, 2: 1, 3: 2, 4: 3, 5: 4}
    assert list(evidence.splits) == [3, 4, 5]


def test_a_long_range_is_measured_in_steps_and_at_its_elbow():
    X = groups(20, np.random.default_rng(0).uniform(0, 900, (71, 3)))
    evidence = evidence_of(X, 90)
    assert evidence.skipped
    assert {70, 71, 72} <= evidence.splits.keys()
    assert from_support(support_for(evidence), list(range(1, 91))).best_k == 71


def test_splits_come_back_only_where_the_data_has_a_shape():
    found = []
    for X in TRI, np.random.default_rng(0).normal(size=(300, 10)):
        found.append(refits(CPU, X, np.ones(300), [3], 12)[3][0])
    assert found[0] == 1
    assert found[1] < 0.4


def test_agreement_is_that_of_the_data_and_not_of_a_few_of_its_rows():
    """In a round cloud, any one draw of the rows has a direction that happens to be the widest."""
    found = []
    for seed in range(6):
        X = np.random.default_rng(seed).normal(size=(10_000, 2)) * [1.04, 1]
        found.append(refits(CPU, X, np.ones(len(X)), [2], 64)[2][0])
    assert np.ptp(found) < 0.2


def test_only_the_closest_rivals_are_measured_again():
    evidence = evidence_of(np.random.default_rng(0).uniform(size=(600, 2)) * [3, 1], 8)
    first = segmentations(evidence)
    # Whatever the refits gave, 3 and 4 lead and are level.
    first = {k: replace(own, expected=own.expected - own.usefulness) for k, own in first.items()}
    first |= {k: replace(first[k], expected=first[k].expected + 2 * CLOSE) for k in (3, 4)}
    second = run_off(evidence, first)
    assert [k for k in first if second[k] != first[k]] == [3, 4]
    assert second[3].reproducibility > 0.9


def test_a_column_s_step_is_that_between_its_common_values():
    rng = np.random.default_rng(0)
    counts, flag = np.log1p(rng.poisson(0.4, 2000)), np.arange(2000) >= 1995
    amounts = rng.lognormal(2, 0.1, 2000) * (rng.random(2000) < 0.4)
    rows = np.c_[counts, flag, amounts, rng.integers(90, size=2000) / 10]
    steps = Copies.of(rows, np.ones(2000), 10_000, rng).steps
    assert_allclose(steps, [np.log(2), 1, 0, 0.1], atol=0.02)


def test_blur_does_not_carry_the_answer_far_from_its_chances():
    ks, chances = np.r_[2:28, 32, 46, 66, 95, 137], np.zeros(31)
    chances[[12, 29]] = 0.95, 0.05  # k = 14 and 95
    assert ks[blurred(ks, {"vagueness": np.full(31, 0.8)}, chances).argmax()] == 14


def test_blur_leaves_crisp_counts_and_finds_the_middle_of_vague_ones():
    ks, chances = np.arange(2, 41), np.zeros(39)
    chances[[15, 18, 22]] = 0.3, 0.3, 0.4  # k = 17, 20 and 24
    assert_allclose(blurred(ks, {"vagueness": np.zeros(39)}, chances), chances)
    vague = blurred(ks, {"vagueness": np.full(39, 0.15)}, chances)
    assert (ks[vague.argmax()], vague.sum()) == (20, pytest.approx(1))


@pytest.mark.parametrize(
    ("by_k", "confidence", "alternatives"),
    [
        ({2: 0.01, 3: 0.98, 4: 0.01}, "high", []),
        ({2: 0.1, 3: 0.7, 4: 0.2}, "medium", [4, 2]),
        ({2: 0.44, 3: 0.46, 4: 0.1}, "low", [2, 4]),
    ],
)
def test_confidence_and_alternatives_come_from_the_support(by_k, confidence, alternatives):
    support = replace(support_for(evidence_of(TRI, 4)), by_k=by_k)
    verdict = from_support(support, [2, 3, 4])
    assert (verdict.best_k, verdict.confidence) == (3, confidence)
    assert verdict.alternatives == alternatives
