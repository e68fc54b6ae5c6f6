"""The `backend` fixture runs a test on every back end: on a GPU if there is one, else emulated."""

import shutil
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from gpukselect.backends.cards import gpu_present
from gpukselect.backends.choose import choose_backend
from gpukselect.backends.gpu import gpu_problem

# On a real GPU, where time is short: the kernels' contract, then what emulation cannot show.
MOST_IMPORTANT = ["test_backends", "test_gpu", "test_dask_cuda", "test_metrics", "test_sweep"]


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="fail unless a real GPU works")


def pytest_configure(config):
    if config.getoption("--gpu") and (problem := gpu_problem()):
        raise pytest.UsageError(f"--gpu: {problem}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "gpu" in item.fixturenames:
            item.add_marker("gpu")
    if config.getoption("--gpu"):
        ranks = {name: rank for rank, name in enumerate(MOST_IMPORTANT)}
        items.sort(key=lambda item: ranks.get(item.path.stem, len(ranks)))


@pytest.fixture
def emulated(monkeypatch):
    if gpu_present():
        pytest.skip("a real GPU runs these kernels")
    if sys.platform != "linux" or not find_spec("cupy") or not shutil.which("g++"):
        pytest.skip("the emulation needs Linux, g++ and the `emulation` extra")
    from .emulation.install import emulate

    emulate(monkeypatch)


@pytest.fixture
def gpu(request):
    """Makes `backend="cupy"` work. Returns a function that puts an array on the device."""
    if not gpu_present():
        request.getfixturevalue("emulated")
    return pytest.importorskip("cupy").asarray


@pytest.fixture(params=["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def backend(request):
    """The name of a back end that works."""
    if request.param == "cupy":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture
def engine(backend):
    """An open back end."""
    with choose_backend(backend, np.empty((1, 1)), 1)[0] as opened:
        yield opened
