"""The kernels compile for real GPUs, and the emulation catches faults planted in them."""

import pkgutil
from importlib import import_module

import numpy as np
import pytest

import gpukselect
from gpukselect.backends.choose import choose_backend

from . import test_backends as contract

pytestmark = pytest.mark.usefixtures("emulated")


@pytest.fixture
def kernels():
    return import_module("tests.emulation.kernels")


@pytest.mark.parametrize("arch", ["80", "90"])
def test_every_kernel_compiles(arch, kernels, monkeypatch):
    kernels.launched.clear()
    rng = np.random.default_rng(0)
    for columns, dtype in (2, np.float64), (12, np.float32), (50, np.float32):
        X = rng.normal(size=(60, columns)).astype(dtype)
        result = gpukselect.select_k(X, k=2, criteria=["silhouette"], n_init=1, backend="cupy")
        gpukselect.davies_bouldin_score(X, result.labels, backend="cupy")

    package = gpukselect.backends.cupy
    modules = [f"{package.__name__}.{m.name}" for m in pkgutil.iter_modules(package.__path__)]
    defined = {
        value
        for module in modules
        for value in vars(import_module(module)).values()
        if type(value).__name__ == "_JitRawKernel" and not value._device
    }
    assert defined < {
        kernel for kernel, _ in kernels.launched
    }  # The fused ones are made on demand.
    for kernel, types in kernels.launched:
        assert kernels.compile_for(kernel, types, arch, monkeypatch).startswith(b"\x7fELF")


def _block_sums(engine):
    contract.test_tally_and_label_find_the_nearest_centres(engine, (515, 19), np.float32)


def _far_rows(engine):
    contract.test_rows_far_from_the_origin_are_measured_directly(engine, 40)


def _descend(engine):
    contract.test_descend(engine, np.float32, 17, 100)


def _pairs(engine):
    contract.test_distance_sums(engine, "euclidean", 11, np.float32)


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        (_block_sums, "(j) < (long long)(columns)", "(j) <= (long long)(columns)"),
        (_block_sums, "lane)] = (double)(0);", "lane)] += 0;"),
        (_far_rows, "__syncthreads();", ""),
        (_descend, "__syncthreads();", ""),
        (_pairs, "__syncthreads();", ""),
        (_pairs, "if (doubt) {", "if (false) {"),
    ],
)
def test_planted_faults_are_caught(check, right, wrong, kernels, monkeypatch):
    with choose_backend("cupy", np.empty((1, 1)), 1)[0] as engine:
        check(engine)
        monkeypatch.setattr(kernels, "tamper", lambda code: code.replace(right, wrong))
        with pytest.raises((AssertionError, kernels.KernelFault)) as caught:
            check(engine)
    assert "error:" not in str(caught.value)  # It was not g++ that refused the fault.


def test_host_operands_are_refused(gpu):
    with pytest.raises(TypeError, match="Unsupported type"):
        gpu(np.ones(3)) + np.ones(3)
    with pytest.raises(TypeError, match="Implicit conversion"):
        np.asarray(gpu(np.ones(3)))


@pytest.mark.parametrize("library", ["numpy", "cupy"])
def test_array_functions_keep_device_arrays_on_the_device(gpu, library):
    def treated(xp, rows, points):
        rows = xp.clip(xp.where(xp.isnan(rows), 0.5, rows), -2, 2)
        rows = xp.copysign(xp.log1p(abs(rows)), rows)
        return points[xp.argmin(xp.matmul(rows, points.T), axis=1)]

    rows, points = np.array([[np.nan, -9], [1, 3], [-1, 0]]), np.array([[1.0, 0], [0, 1], [-1, -1]])
    found = treated(import_module(library), gpu(rows), gpu(points))
    assert found.get().tolist() == treated(np, rows, points).tolist()
    with pytest.raises(AssertionError, match="TF32"):
        gpu(points, np.float32) @ gpu(points.T, np.float32)
