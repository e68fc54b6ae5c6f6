"""Tables as users bring them: long tails, blanks, flags, categories and mistyped cells."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from gpukselect import load, select_k
from gpukselect.data.blanks import Prototypes
from gpukselect.data.matrix import Columns
from gpukselect.data.treatment import Treatment

from . import naive
from .cli.conftest import run  # noqa: F401
from .examples import customers, people
from .scale.conftest import tiny_blocks  # noqa: F401

PEOPLE, KINDS = people()


def follows(result, truth):
    labels = np.asarray(result.labels)
    return result.best_k, adjusted_rand_score(truth[labels >= 0], labels[labels >= 0]) > 0.96


@pytest.mark.parametrize("cells", [[9999], [-999] * 4, [250, 1e300], [-999] * 30])
def test_a_wild_cell_takes_no_cluster(cells):
    rng, kinds = np.random.default_rng(0), np.arange(400) % 4
    frame = pd.DataFrame(
        {
            "age": rng.normal(25 + kinds % 2 * 35, 4),
            "income": rng.normal(3e4 + kinds // 2 * 5e4, 6e3),
        }
    )
    frame.loc[: len(cells) - 1, "age"] = cells
    result = select_k(frame)
    assert result.best_k == 4 or len(cells) > 15  # So many are a cluster or two of their own.
    assert adjusted_rand_score(kinds[len(cells) :], result.labels[len(cells) :]) == 1
    assert "capped" in result.preparation.treatment["age"]
    assert result.unusual(frame)[: len(cells)].all()


@pytest.mark.parametrize("rows", [400, 6000])
@pytest.mark.parametrize(
    "kind", ["flag", "rare flag", "gappy flag", "complement", "one-hot", "category"]
)
def test_unrelated_flags_make_no_groups(kind, rows):
    (frame, kinds), level = people(rows), np.random.default_rng(1).integers(0, 4, rows)
    others = {
        "flag": {"f": level < 2},
        "rare flag": {"f": np.arange(rows) % 50 == 7},
        "gappy flag": {"f": np.where(level == 3, np.nan, level % 2)},
        "complement": {"f": level % 2, "g": 1 - level % 2},
        "one-hot": pd.get_dummies(level, prefix="plan"),
        "category": {"plan": np.array(list("abcd"))[level]},
    }[kind]
    frame = frame.assign(**others)
    assert follows(select_k(frame, columns=list(frame)), kinds) == (3, True)


def test_blanks_are_filled_and_counted_and_an_empty_row_is_reported():
    frame = PEOPLE.mask(np.random.default_rng(0).random(PEOPLE.shape) < 0.1)
    empty, before = frame.isna().all(axis=1), frame.copy()
    result = select_k(frame)
    assert follows(result, KINDS) == (3, True)
    assert_array_equal(result.labels < 0, empty)
    assert result.preparation.filled.tolist() == frame[~empty].isna().sum().tolist()
    assert (result.rows, "no value" in result.notes[-1]) == (400 - empty.sum(), True)
    with pytest.warns(UserWarning, match="got no label"):
        assert_array_equal(result.predict(frame), result.labels)
    assert_frame_equal(frame, before)
    with pytest.raises(ValueError, match="NaN"):
        result.predict(frame.to_numpy())
    with pytest.raises(ValueError, match="NaN"):
        select_k(frame.to_numpy(), scale="auto")


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_model_of_complete_rows_labels_incomplete_ones(metric):
    result = select_k(PEOPLE, 3, metric=metric, scale=True)
    with pytest.warns(UserWarning, match="Every row is blank in age"):
        assert (result.predict(PEOPLE.assign(age=None)) == result.labels).mean() > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_filled_cells_and_long_tails_are_no_evidence_of_groups(seed):
    rng = np.random.default_rng(seed)
    blob = pd.DataFrame(rng.normal(50, [1, 10], (2000, 2)))
    blob.loc[rng.random(2000) < 0.3, 0] = np.nan
    assert select_k(blob).structure != "groups"
    assert select_k(pd.DataFrame(rng.lognormal(0, 2, (3000, 3)))).structure != "groups"


def test_mixed_units_are_standardised_though_the_widest_column_has_clumps():
    rng = np.random.default_rng(0)
    flights = pd.DataFrame(rng.normal(900, np.geomspace(3, 700, 12), (2000, 12)))
    flights["flight"] = (rng.choice([500, 2000, 4400], 2000) + rng.normal(0, 150, 2000)).round()
    assert set(select_k(flights, 3).preparation.treatment) == {"standardised"}


def test_coordinates_in_one_space_are_left_as_given():
    pixels, rng = load_digits(as_frame=True).data[:600], np.random.default_rng(0)
    along_x = rng.normal(size=(300, 2)) + np.repeat([[0, 0], [10, 0], [20, 0]], 100, axis=0)
    spaces = [PCA(n).fit_transform(pixels) for n in (3, 50)], [rng.normal(size=(200, 384)), along_x]
    for frame in pixels, *map(pd.DataFrame, [*spaces[0], *spaces[1]]):
        result = select_k(frame, 3, criteria=["elbow"])
        assert set(result.preparation.treatment) == {"as given"}
        assert_allclose(
            result.centers, select_k(frame.to_numpy(), 3, criteria=["elbow"]).centers, atol=1e-9
        )


def test_a_column_that_is_constant_only_at_first_is_used(tmp_path, tiny_blocks):  # noqa: F811
    frame = PEOPLE.assign(late=np.r_[np.zeros(399), 1.5], never=1, name="a")
    for at in range(4):
        frame[100 * at : 100 * at + 100].to_parquet(tmp_path / f"{at}.parquet")
    assert select_k(tmp_path, 3).columns == ("age", "income", "late")


def test_the_unit_of_a_column_does_not_matter():
    frame = customers()
    expected, found = select_k(frame), select_k(frame.assign(spend=frame.spend * 1024))
    assert_array_equal(found.labels, expected.labels)


def test_centres_and_profiles_are_in_the_inputs_units(backend):
    frame = customers(600)
    result = select_k(frame, [3, 4], backend=backend, n_init=2, criteria=["elbow"])
    assert "log scale" in result.preparation.treatment["spend"]
    for k in 3, 4:
        groups = frame[list(result.columns)].groupby(result.labels_for(k))
        assert_allclose(result.profile(k)[list(result.columns)], groups.mean(), 1e-6)
        centers = pd.DataFrame(result.centers_for(k), columns=result.columns)
        assert result.predict(centers, k).tolist() == list(range(k))


def test_whole_weights_act_as_repeated_rows():
    frame, weights = customers(300).dropna(), None
    weights = np.arange(len(frame)) % 4
    repeated = frame.iloc[np.repeat(np.arange(len(frame)), weights)].drop(columns="id")
    found, expected = select_k(frame, 1, sample_weight=weights), select_k(repeated, 1)
    assert_allclose(found.centers, expected.centers)


def test_a_large_table_is_prepared_alike_in_memory_and_on_dask():
    frame = customers(50_000)
    expected = select_k(frame, [3], criteria=["elbow"])
    found = select_k(dd.from_pandas(frame, 7), [3], criteria=["elbow"])
    assert_frame_equal(found.preparation, expected.preparation)
    assert_allclose(found.model.space.treatment.knees, expected.model.space.treatment.knees)
    assert (found.labels.compute() == expected.labels).mean() > 0.98
    assert_array_equal(found.predict(frame), found.labels.compute())


def test_the_preparation_is_saved(tmp_path):
    frame = customers()
    result = select_k(frame, columns=["spend", "visits", "age", "plan"])
    result.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_frame_equal(loaded.preparation, result.preparation)
    assert_array_equal(loaded.predict(frame), result.labels)
    assert_array_equal(loaded.unusual(frame), result.unusual(frame))
    with pytest.warns(UserWarning, match="\"plan\" holds 'gold'"):
        assert (loaded.predict(frame.assign(plan="gold")) >= 0).all()


def test_percentages_are_fractions():
    result = select_k(pd.DataFrame({"rate": np.repeat([0.2, 0.5, 0.9], 50)}), 3)
    assert result.predict(pd.DataFrame({"rate": ["20%", "50%", "90%"]})).nunique() == 3


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_a_batch_on_another_scale_is_named(run, factor):  # noqa: F811
    frame = customers()
    result = select_k(frame)
    result.predict(frame[result.labels == result.best_k - 1])
    wrong = frame.assign(spend=frame.spend * factor, age=frame.age * factor)
    with pytest.warns(UserWarning, match="another scale than the fitted ones in spend, age:"):
        result.predict(wrong)
    result.save("model")
    wrong.to_csv("new.csv", index=False)
    assert "in spend, age:" in run("predict model new.csv --distances --labels out.csv").err
    written = pd.read_csv("out.csv")
    assert_array_equal(written.unusual, result.unusual(wrong))
    assert (
        written.distance[written.unusual].min() > written.distance[~written.unusual].max()
        or written.unusual.all()
    )


def test_few_fitted_rows_are_unusual():
    result = select_k(PEOPLE)
    assert result.unusual(PEOPLE).mean() < 0.01
    assert result.unusual(pd.DataFrame({"age": [25, 25], "income": [2e4, 9e4]})).tolist() == [
        False,
        True,
    ]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(1, 5000),
    st.integers(1, 9),
    st.sampled_from([np.float32, np.float64]),
    st.booleans(),
)
def test_a_treatment_does_what_its_slow_twin_does(rows, columns, dtype, apart):
    rng = np.random.default_rng(rows)
    values = (rng.standard_t(2, (rows, columns)) * 10).astype(dtype)
    values[rng.random(values.shape) < 0.1] = np.nan
    knees = rng.choice([0, 0.5, 30], columns)
    caps = np.array([rng.choice([-np.inf, -20], columns), rng.choice([np.inf, 50], columns)])
    typical = Prototypes(
        rng.normal(size=(5, columns)), rng.dirichlet([3] * 5), rng.random(columns) + 1, 0.3
    )
    treatment = Treatment(knees, caps, typical)
    given = Columns(list(values.T), values.dtype, columns) if apart else values
    found = treatment.apply(given, dtype)
    assert (
        np.isclose(found, naive.treated(values, treatment), 1e-5, 1e-6).all(axis=1).mean() > 0.998
    )


def test_a_far_group_is_no_long_tail():
    rows = np.random.default_rng(0).normal(size=(312, 2))
    rows[300:, 0] += 20
    assert "log" not in select_k(pd.DataFrame(rows), 2).preparation.treatment.iloc[0]


def test_columns_are_not_left_as_given_for_a_chance_likeness():
    rng = np.random.default_rng(0)
    falling = pd.DataFrame(rng.normal(size=(400, 8)) * np.geomspace(5e4, 0.01, 8))
    scores = pd.DataFrame(rng.integers(0, 11, (400, 4)) * 10).assign(rate=rng.random(400))
    for frame in falling, scores:
        assert set(select_k(frame, 2).preparation.treatment) == {"standardised"}


def test_a_column_may_span_more_than_float32_does():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": 10 ** rng.uniform(-60, 50, 300), "b": rng.normal(size=300)})
    result = select_k(frame, 3)
    assert "log" in result.preparation.treatment["a"]
    assert np.isfinite(result.centers).all()
