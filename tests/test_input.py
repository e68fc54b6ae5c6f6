"""Every kind of X gives the same answer, and bad input gets an error that names its cause."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gpukselect import KSelect, select_k, silhouette_score

from .examples import TRI

WHOLE = np.round(TRI * 4) + 20
FRAME = pd.DataFrame(WHOLE, columns=["a", "b"], index=np.arange(300)[::-1])


def fit(X, k=3, **options):
    return select_k(X, k=k, **{"criteria": ["elbow"], "scale": False} | options)


@pytest.mark.parametrize(
    ("X", "kind"),
    [
        (WHOLE.tolist(), np.ndarray),
        (WHOLE.astype(object), np.ndarray),
        (WHOLE.astype(np.uint8), np.ndarray),
        (WHOLE.astype(np.float16), np.ndarray),
        (WHOLE.astype(">i8"), np.ndarray),
        (WHOLE.astype(np.longdouble), np.ndarray),
        (np.asfortranarray(WHOLE), np.ndarray),
        (np.repeat(WHOLE, 2, axis=1)[:, ::2], np.ndarray),
        (np.ma.masked_invalid(WHOLE), np.ndarray),
        (FRAME, pd.Series),
        (FRAME.astype({"a": "Int16", "b": "float32"}), pd.Series),
        (FRAME.astype("double[pyarrow]"), pd.Series),
        (pl.from_pandas(FRAME), pl.Series),
        (pa.Table.from_pandas(FRAME, preserve_index=False), pa.Array),
    ],
)
def test_kinds_of_input(X, kind):
    expected, result = fit(WHOLE), fit(X)
    assert isinstance(result.labels, kind)
    assert_allclose(result.table.inertia, expected.table.inertia, 1e-5)
    assert silhouette_score(X, result.labels) == pytest.approx(0.818, abs=0.01)
    if kind is pd.Series:
        assert result.labels.index.equals(FRAME.index)


def test_the_callers_arrays_are_left_alone():
    X, weights = TRI.copy(), np.arange(300.0)
    X.flags.writeable = weights.flags.writeable = False
    select_k(X, k=range(1, 5), scale=True, metric="cosine", sample_weight=weights)
    assert_array_equal(X, TRI)


@pytest.mark.parametrize("X", [[[3.0, 4.0]], np.full((50, 3), 0.1), np.zeros((20_000, 2))])
@pytest.mark.parametrize("k", [None, range(2, 6)])
@pytest.mark.parametrize("scale", [False, True, "auto"])
def test_one_distinct_row_is_one_cluster(X, k, scale):
    result = select_k(X, k=k, scale=scale)
    assert (result.best_k, result.table.inertia[1]) == (1, 0)
    assert_allclose(result.centers, X[:1])
    assert not result.labels.any()


def test_the_range_is_cut_to_the_rows():
    result = select_k(TRI[::40], k=range(2, 11))
    assert result.table.index.max() <= 8
    assert any("8" in note for note in result.notes)


def with_cell(value):
    X = TRI.copy()
    X[7, 1] = value
    return X


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.empty((0, 3)), ValueError, "empty"),
        (np.empty((3, 0)), ValueError, "empty"),
        (pd.DataFrame(), ValueError, "no columns"),
        (np.arange(9), ValueError, r"reshape\(-1, 1\)"),
        (np.ones((3, 3, 3)), ValueError, "2-D"),
        (None, ValueError, "2-D"),
        ([[1, 2], [3]], ValueError, "rectangular"),
        ([["a", "b"], ["c", "d"]], TypeError, "real numbers"),
        (TRI * 1j, TypeError, "real numbers"),
        (sparse.csr_array(1j * TRI), TypeError, "real numbers"),
        (with_cell(np.nan), ValueError, r"NaN\) in row 7, column 1"),
        (with_cell(-np.inf), ValueError, "infinity in row 7, column 1"),
        (np.ma.masked_equal(with_cell(99), 99), ValueError, "row 7, column 1"),
        (with_cell(1e200), ValueError, "too large"),
        (np.broadcast_to(0.0, (5, 10**7)), ValueError, "limit is 100,000"),
    ],
)
def test_bad_data(X, error, message):
    with pytest.raises(error, match=message):
        fit(X)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"k": 0}, ValueError, "from 1 up"),
        ({"k": 2.5}, ValueError, "whole number"),
        ({"k": "2:9"}, ValueError, "whole number"),
        ({"k": True}, ValueError, "whole number"),
        ({"k": range(5, 2)}, ValueError, "empty"),
        ({"k": (2, 10)}, (TypeError, ValueError), r"range\(2, 10 \+ 1\)"),
        ({"k": range(1, 10**12)}, ValueError, "limit is 4,096"),
        ({"k": 500}, ValueError, "fewer than 500 distinct rows"),
        ({"k": range(1, 4000)}, ValueError, "Take steps"),
        ({"metric": "l1"}, ValueError, "metric must be one of"),
        ({"backend": "tpu"}, ValueError, "backend must be one of"),
        ({"scale": "yes"}, ValueError, "scale must be one of"),
        ({"n_init": 0}, ValueError, "n_init"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
        ({"random_state": -1}, ValueError, "random_state"),
        ({"progress": "loud"}, ValueError, "progress"),
        ({"criteria": ["silhouette"], "silhouette_sample": 0.5}, ValueError, "silhouette_sample"),
        ({"sample_weight": [1, 2]}, ValueError, "each of X's 300 rows"),
        ({"sample_weight": np.zeros(300)}, ValueError, "zero for every row"),
        ({"sample_weight": 4.0 - np.arange(300)}, ValueError, "row 5 has -1"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        fit(TRI, **options)


def test_a_zero_row_has_no_direction():
    with pytest.raises(ValueError, match="Row 2 of X is all zeros"):
        fit([[1, 0], [0, 1], [0, 0], [1, 1]], k=2, metric="cosine")


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (FRAME.assign(town="x", day=pd.Timestamp(0)), TypeError, "'town', 'day'. Drop"),
        (pl.from_pandas(FRAME.assign(town="x")), TypeError, "'town'"),
        (pl.DataFrame({"a": [1, 2, 3], "b": [1, None, 3]}), ValueError, r"row 1, column 1 \('b'\)"),
        (pd.DataFrame({"a": [1, None]}, dtype="Int64"), ValueError, r"row 1, column 0 \('a'\)"),
    ],
)
@pytest.mark.parametrize("scale", [False, "auto"])
def test_the_estimator_takes_every_column_as_it_is(X, error, message, scale):
    with pytest.raises(error, match=message):
        KSelect(2, scale=scale).fit(X)
