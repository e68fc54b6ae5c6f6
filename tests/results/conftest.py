import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from gpukselect import select_k

from .samples import NAMES, QUICK, groups


@pytest.fixture(autouse=True)
def _no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def frame():
    return pd.DataFrame(groups() * [1, 100, 0.01], np.arange(180)[::-1] + 1000, NAMES)


@pytest.fixture(scope="session")
def result(frame):
    found = select_k(frame, range(1, 7), scale=True, criteria=[*QUICK, "silhouette"])
    assert found.best_k == 3
    return found


@pytest.fixture(scope="session")
def refitted(result, frame):
    """Without the rows of cluster 1, so that its number is out of use."""
    return select_k(frame[result.labels != 1], [2, 3], previous=result)
