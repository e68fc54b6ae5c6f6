"""Tables that need preparing give the CPU's answers on the device, and stay there."""

import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpukselect import select_k
from gpukselect.data.block import on_device

from .examples import TRI

OPTIONS = {"k": 3, "n_init": 2, "criteria": ["elbow"], "scale": "auto"}


def customers():
    """A skewed column, a wild cell, and integers with blanks."""
    table = pd.DataFrame({"age": TRI[:, 0], "spend": np.exp(TRI[:, 1] + TRI[:, 0] / 2)})
    table["visits"] = pd.array(np.rint(TRI[:, 1] * 3).astype(int), "Int64")
    table.loc[::17, "visits"] = None
    table.loc[5, "age"] = 1e6
    return table


def fetched(values):
    values = values.to_cupy() if hasattr(values, "to_cupy") else values
    assert on_device(values)
    return values.get()


def check(device, host, blanks):
    result, expected = select_k(device, **OPTIONS), select_k(host, **OPTIONS, backend="numpy")
    assert result.backend == "cupy"
    pd.testing.assert_frame_equal(result.preparation, expected.preparation)
    treatments = " ".join(result.preparation.treatment)
    assert ("log" in treatments, "cap" in treatments) == (True, True)
    assert result.preparation.filled.sum() == blanks
    assert_allclose(result.centers, expected.centers, 1e-4)
    assert_array_equal(fetched(result.labels), expected.labels)
    assert_array_equal(fetched(result.predict(device)), expected.labels)
    assert_array_equal(fetched(result.unusual(device)), expected.unusual(host))
    again = select_k(device, **OPTIONS, previous=result)
    assert_array_equal(fetched(again.labels), expected.labels)
    assert np.trace(again.changes) == len(host)


def test_an_array_is_prepared_on_the_device(gpu):
    X = customers().dropna().to_numpy(float)  # Only a table may have blanks.
    device = gpu(X)
    check(device, X, 0)
    assert_array_equal(device.get(), X)


def test_a_cudf_table_is_prepared_on_the_device(gpu, monkeypatch):
    if type(gpu(TRI)).__name__ == "DeviceArray":
        from .emulation import cudf

        monkeypatch.setitem(sys.modules, "cudf", cudf)
    table = customers().assign(region=list("NSW") * 100)
    check(pytest.importorskip("cudf").DataFrame(table), table, 18)
