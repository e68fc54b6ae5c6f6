"""A refit keeps the earlier columns, preparation and cluster numbers."""

import json
from itertools import permutations

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from gpukselect import load, select_k

from ..cli.conftest import run  # noqa: F401
from ..examples import customers

PLACES = np.array([[20, 1e4], [60, 2e4], [30, 8e4], [70, 9e4], [45, 15e4]])


def month(sizes, seed):
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    rows = np.random.default_rng(seed).normal(PLACES[kinds], [2, 3000])
    return pd.DataFrame(rows, columns=["age", "income"]), kinds


@pytest.fixture(scope="module")
def october():
    """Its clusters 0 to 3 are the first four places."""
    return select_k(month([160, 120, 80, 40], 0)[0])


@pytest.mark.parametrize("sizes", [[40, 80, 120, 160], [40, 80, 120, 160, 200], [50, 0, 90, 130]])
@pytest.mark.parametrize("route", ["memory", "saved", "dask"])
def test_clusters_that_carry_on_keep_their_numbers(october, tmp_path, sizes, route):
    frame, kinds = month(sizes, 1)
    if route == "saved":
        october.save(tmp_path / "model")
        october = load(tmp_path / "model")
    result = select_k(dd.from_pandas(frame, 3) if route == "dask" else frame, previous=october)
    assert_array_equal(result.labels, kinds)
    assert_allclose(result.centers[result.labels], PLACES[kinds], 0.1)
    assert result.sizes_for(result.best_k).tolist() == sizes
    written = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert [center is None for center in written["centers"]] == [not size for size in sizes]
    assert result.profile()["size"].to_dict() == pd.Series(kinds).value_counts().to_dict()
    assert result.describe().index.tolist() == np.unique(kinds).tolist()
    moved = pd.crosstab(october.predict(frame), kinds).reindex(range(4), fill_value=0)
    assert_array_equal(result.changes, moved)

    result.save(tmp_path / "next")
    loaded = load(tmp_path / "next")
    assert_array_equal(loaded.predict(frame), kinds)
    assert_frame_equal(loaded.changes, result.changes)
    assert_array_equal(select_k(frame[::-1], previous=loaded).labels, kinds[::-1])


def test_segments_keep_their_k_their_preparation_and_the_best_matching():
    before = select_k(customers(seed=0), exclude=["plan"])
    frame = customers(seed=1).assign(extra=np.arange(2000) % 17 * 0.5)
    result = select_k(frame.iloc[:, ::-1], previous=before)
    assert (result.best_k, result.columns) == (before.best_k, before.columns)
    assert result.table.support.idxmax() == result.best_k
    assert_array_equal(result.model.space.scale, before.model.space.scale)
    assert result.preparation.use["plan"] == "ignored"
    counts, k = result.changes.to_numpy(), result.best_k
    assert np.trace(counts) == max(
        counts[range(k), order].sum() for order in permutations(range(k))
    )
    assert np.trace(counts) > 0.85 * len(frame)


def test_arrays_and_cosine():
    rows = np.random.default_rng(0).normal(np.repeat(9 * np.eye(3), [90, 60, 30], axis=0))
    before = select_k(rows, metric="cosine")
    result = select_k(rows[70:], previous=before)
    assert (result.metric, before.changes) == ("cosine", None)
    assert_array_equal(result.labels, before.labels[70:])


def test_the_command_line_refits_and_may_replace_the_model(run, october):  # noqa: F811
    frame, kinds = month([40, 80, 120, 160], 1)
    october.save("model")
    frame.to_csv("november.csv", index=False)
    ran = run("select november.csv --previous model --save model --labels out.csv --json")
    assert json.loads(ran.out)["sizes"] == [40, 80, 120, 160]
    assert_array_equal(pd.read_csv("out.csv").cluster, kinds)


def test_what_does_not_fit_is_refused(october):
    frame = month([50, 50], 1)[0]
    with pytest.raises(ValueError, match='no column "income"'):
        select_k(frame[["age"]], previous=october)
    with pytest.raises(ValueError, match="fitted on 2 columns"):
        select_k(frame.assign(z=frame.age), columns=["age", "z"], previous=october)
    with pytest.raises(TypeError, match="previous must be a result"):
        select_k(frame, previous=3)


def blobs(*groups):
    rng = np.random.default_rng(0)
    return np.vstack([rng.normal(place, 1, (rows, 2)) for place, rows in groups])


A, B, C = ((0, 0), 300), ((20, 0), 200), ((0, 20), 100)


def test_no_number_comes_to_mean_other_rows(tmp_path):
    first = select_k(blobs(A, B, C))
    select_k(blobs(A, B), previous=first).save(tmp_path / "model")
    for before in first, load(tmp_path / "model"):
        result = select_k(blobs(A, B, ((-100, 200), 100)), previous=before)
        assert result.profile().index.tolist() == [0, 1, 3]
        changes = result.to_dict()["changes"]
        assert (changes["appeared"], changes["split"]) == ([3], [])
    assert "2 groups and 1 outlying row" in str(
        select_k(blobs(A, C, ((-500, -500), 1)), previous=first)
    )


def test_growth_is_against_the_earlier_sizes():
    result = select_k(blobs(((0, 0), 100), B, ((0, 20), 900)), previous=select_k(blobs(A, B, C)))
    changes = result.to_dict()["changes"]
    assert (changes["grew"], changes["shrank"]) == ([2], [0])


def test_an_earlier_k_adds_no_confidence():
    rows = blobs(((0, 0), 150), ((3.5, 0), 150), ((20, 0), 150), ((0, 20), 150))
    first = select_k(rows)
    assert_allclose(
        select_k(rows, previous=first).table.support.max(), first.table.support.max(), 0.1
    )
    kept = select_k(rows, previous=select_k(rows, first.alternatives[0]))
    assert (kept.best_k, kept.confidence) == (first.alternatives[0], "low")
    assert "kept from the previous model" in kept.reason


def test_a_preparation_that_no_longer_suits_is_mended_or_named():
    frame = pd.DataFrame(blobs(A, B), columns=["a", "b"]).assign(plan=["x", "y"] * 250)
    frame.loc[0, "a"] = 5000
    first = select_k(frame, columns=list(frame))
    later = pd.DataFrame(blobs(A, B, ((120, 0), 200), ((510, 0), 200)), columns=["a", "b"])
    result = select_k(later.assign(plan=["x", "y", "z"] * 300), previous=first)
    assert "capped" not in result.preparation.treatment["a"]
    assert any("never saw" in note for note in result.notes)
    result = select_k(frame.assign(b=frame.b * 1000), columns=["b", "plan", "a"], previous=first)
    assert any("another scale" in note for note in result.notes)


def test_some_columns_of_an_array():
    rows = np.c_[blobs(A, B, C), blobs(C, B, A)]
    first = select_k(rows, columns=[0, 1])
    assert_array_equal(select_k(rows, previous=first).labels, first.labels)
