"""What is particular to the GPU back ends: where data lives, memory, and the choice of back end."""

import pickle
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.cluster import KMeans

import gpukselect
from gpukselect import select_k, silhouette_score
from gpukselect.backends import choose
from gpukselect.backends import gpu as gpu_module
from gpukselect.backends.cards import gpu_present, visible_cards
from gpukselect.backends.status import backend_statuses
from gpukselect.data.block import Block, on_device

from .emulation import driver
from .examples import TRI, groups

pytestmark = pytest.mark.gpu
real_gpu = pytest.mark.skipif(not gpu_present(), reason="needs a real GPU")
FREE_BYTES = "gpukselect.backends.cupy.gpu_memory.free_bytes"
QUICK = {"k": range(2, 5), "n_init": 2, "criteria": ["elbow", "silhouette"]}


def same_as_numpy(result, X=TRI, **options):
    expected = select_k(X, **QUICK | options, backend="numpy")
    assert_allclose(result.table.loc[3], expected.table.loc[3], 1e-4)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int32])
def test_device_data_stays_on_the_device(gpu, dtype):
    X = (TRI * 8).astype(dtype)
    device = gpu(X)
    result = select_k(device, **QUICK, sample_weight=gpu(np.ones(len(X))))
    assert result.backend == "cupy"
    assert on_device(result.labels)
    assert_array_equal(result.predict(device).get(), result.labels.get())
    assert_array_equal(result.predict(X), result.labels.get())
    assert_array_equal(device.get(), X)
    assert silhouette_score(device, result.labels) == pytest.approx(
        result.table.silhouette[3], 1e-4
    )
    same_as_numpy(result, X)


def test_the_default_call_decides_as_numpy_does(gpu):
    result = select_k(gpu(TRI), k=range(1, 6), n_init=2)
    assert (result.backend, result.best_k) == ("cupy", 3)


def test_host_data_gets_host_labels(gpu):
    frame = pd.DataFrame(TRI, index=np.arange(300) * 2)
    result = select_k(frame, **QUICK, backend="cupy")
    assert result.labels.index.equals(frame.index)
    pickled = pickle.dumps(result)
    assert b"cupy." not in pickled
    assert b"DeviceArray" not in pickled
    same_as_numpy(result, frame)


def test_numpy_can_be_asked_for_with_device_data(gpu):
    result = select_k(gpu(TRI), **QUICK, backend="numpy")
    assert (result.backend, on_device(result.labels)) == ("numpy", True)


def test_device_errors_name_the_cell(gpu):
    X = TRI.copy()
    X[7, 1] = np.nan
    with pytest.raises(ValueError, match="row 7, column 1"):
        select_k(gpu(X), **QUICK)


def test_host_data_that_does_not_fit_is_streamed(gpu, monkeypatch):
    from gpukselect.backends.cupy import gpu_backend as backend
    from gpukselect.backends.cupy import upload

    monkeypatch.setattr(FREE_BYTES, lambda _: (0, 0))
    monkeypatch.setattr(backend, "LEAST_SCRATCH", 2**14)
    monkeypatch.setattr(upload, "BUFFER_BYTES", 200)
    weights = np.arange(300) % 3
    result = select_k(TRI, **QUICK, sample_weight=weights, backend="cupy")
    same_as_numpy(result, sample_weight=weights)
    assert_array_equal(result.labels, result.predict(TRI))


@pytest.fixture(params=["CuPy", "RMM"])
def failing_products(gpu, monkeypatch, request):
    """Scores of more than `limit.values` fail to allocate, with either allocator's error."""
    import cupy

    from gpukselect.backends.cupy import gpu_backend as backend
    from gpukselect.backends.cupy import gpu_nearest as nearest

    limit, product = SimpleNamespace(values=np.inf, hits=0), nearest.product

    def scarce(left, right):
        if len(left) * right.shape[1] > limit.values:
            limit.hits += 1
            if request.param == "RMM":
                raise MemoryError("std::bad_alloc: out_of_memory")
            raise cupy.cuda.memory.OutOfMemoryError(1, 0)
        return product(left, right)

    assert not gpu_module.gpu_problem()
    monkeypatch.setattr(backend, "LEAST_SCRATCH", 2**12)
    monkeypatch.setattr(nearest, "product", scarce)
    return limit


def test_running_out_of_memory_shrinks_the_tiles(failing_products):
    failing_products.values = 3000
    same_as_numpy(select_k(TRI, **QUICK, backend="cupy"))
    assert failing_products.hits > 0


def test_having_no_memory_at_all_is_a_clear_error(failing_products):
    failing_products.values = 0
    with pytest.raises(MemoryError, match="backend='numpy'"):
        select_k(TRI, **QUICK, backend="cupy")


@pytest.mark.parametrize(("idle", "held"), [(10**6, True), (10**4, False)])
def test_room_in_another_allocator_s_pool_is_found(emulated, monkeypatch, idle, held):
    """As under RMM, whose pool has taken all that the driver had."""
    from .emulation import arrays

    def empty(shape, dtype=float, whole=arrays.Cupy.empty):
        if np.prod(shape) * np.dtype(dtype).itemsize > idle:
            raise MemoryError("std::bad_alloc: out_of_memory")
        return whole(shape, dtype)

    backend = choose.choose_backend("cupy", TRI, 3)[0]
    monkeypatch.setattr(arrays.Device, "mem_info", (0, 2**33))
    monkeypatch.setattr(arrays.Cupy.cuda, "get_allocator", lambda: empty)
    monkeypatch.setattr(arrays.Cupy, "empty", staticmethod(empty))
    with backend:
        assert on_device(backend.hold(Block(TRI)).values) == held


@pytest.mark.parametrize("columns", [3, 50])
def test_a_slow_card_gets_short_launches(emulated, monkeypatch, columns):
    from gpukselect.backends.cupy import gpu_backend, gpu_pairs

    def counted(self, cuts, firsts, tiles, pieces):
        sums = piece_sums(self, cuts, firsts, tiles, pieces)
        pairs.append((tiles.stop - tiles.start) * gpu_pairs.TILE * sums.shape[1])
        return sums

    method, pairs, most = gpu_pairs._Fused if columns == 3 else gpu_pairs._Wide, [], 2**17 + 9
    piece_sums = method.piece_sums
    driver.install(monkeypatch, [driver.RTX_3060])
    rate = visible_cards()[0].rate(np.dtype(np.float64))
    monkeypatch.setattr(gpu_backend, "LAUNCH_SECONDS", most * (columns + 32) / rate)
    monkeypatch.setattr(method, "piece_sums", counted)
    X, labels = groups(200, np.eye(3, columns) * 4), np.arange(600) // 200
    found = silhouette_score(X, labels, backend="cupy")
    assert found == pytest.approx(metrics.silhouette_score(X, labels), 1e-9)
    assert len(pairs) > 1
    assert max(pairs) <= most


@pytest.mark.parametrize(
    ("card", "cores", "shape", "centers", "dtype", "expected"),
    [
        (driver.H100, 2, (8_000_000, 32), 209, np.float32, "numpy"),  # over before a GPU starts
        (driver.H100, 2, (100_000_000, 32), 209, np.float32, "cupy"),
        (driver.H100, 64, (100_000_000, 32), 209, np.float32, "numpy"),
        (driver.H100, 2, (300_000_000, 32), 20, np.float32, "numpy"),  # Uploading takes longer.
        (driver.H100, 2, (1_000_000_000, 32), 209, np.float32, "numpy"),  # It goes up on each pass.
        (driver.H100, 4, (10_000_000, 64), 5000, np.float64, "cupy"),
        (driver.RTX_3060, 4, (10_000_000, 64), 5000, np.float64, "numpy"),
        (driver.RTX_3060, 1, (10_000_000, 64), 5000, np.float32, "cupy"),
    ],
)
def test_auto_weighs_cores_card_start_and_upload(
    emulated, monkeypatch, card, cores, shape, centers, dtype, expected
):
    driver.install(monkeypatch, [card])
    values = np.broadcast_to(dtype(0), shape)
    assert choose.choose_backend("auto", values, centers, cores)[0].name == expected
    assert choose.choose_backend("auto", values, centers, 1, cores=cores)[0].name == expected


def test_a_gpu_that_gives_wrong_answers_is_not_used(gpu, monkeypatch):
    from gpukselect.backends.cupy import gpu_nearest as nearest

    monkeypatch.setattr(nearest, "product", lambda a, b, right=nearest.product: -right(a, b))
    monkeypatch.setattr(choose, "CORE_RATE", 1e-3)
    gpu_module._check.cache_clear()
    result = select_k(TRI, **QUICK)
    assert result.backend == "numpy"
    assert "wrong answer" in str(result)
    with pytest.raises(RuntimeError, match=r"backend='cupy' cannot run: .*wrong answer"):
        select_k(TRI, **QUICK, backend="cupy")


@pytest.mark.parametrize(("name", "advice"), [("cupy", "nvidia-smi"), ("cuml", "cuml-cuda13")])
def test_a_back_end_asked_for_by_name_never_falls_back(name, advice, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setitem(sys.modules, "cuml", None)
    with pytest.raises(RuntimeError, match=advice):
        select_k(TRI, **QUICK, backend=name)
    assert [status.available for status in backend_statuses()] == [True, False, False]


@pytest.fixture
def cuml_double(gpu, monkeypatch):
    """What cuML 26.2 and 26.10 take, over scikit-learn's KMeans. Returns the rows of each fit.

    As in cuML, a thread's first fit makes a handle that its later ones use, whatever their device.
    """
    fitted, state = [], threading.local()
    state.handle = "made on another device"

    class Double:
        def __init__(
            self,
            *,
            n_clusters=8,
            max_iter=300,
            tol=1e-4,
            verbose=False,
            random_state=None,
            init="scalable-k-means++",
            n_init="auto",
            oversampling_factor=2.0,
            max_samples_per_batch=1 << 15,
            output_type=None,
        ):
            assert tol > 0
            assert output_type == "cupy"
            self.model = KMeans(n_clusters, init=init.get(), n_init=n_init, tol=0)

        def fit(self, X, y=None, sample_weight=None):
            assert X.dtype in (np.float32, np.float64)
            assert vars(state).setdefault("handle", X.device.id) == X.device.id
            fitted.append(len(X))
            weights = None if sample_weight is None else sample_weight.get()
            self.cluster_centers_ = gpu(self.model.fit(X.get(), None, weights).cluster_centers_)
            return self

    cluster = SimpleNamespace(KMeans=Double)
    monkeypatch.setitem(sys.modules, "cuml", SimpleNamespace(cluster=cluster))
    monkeypatch.setitem(sys.modules, "cuml.cluster", cluster)
    sys.modules.pop("gpukselect.backends.cuml", None)
    yield fitted
    sys.modules.pop("gpukselect.backends.cuml", None)


@pytest.mark.parametrize("room", [True, False])
def test_cuml_fits_all_rows_or_else_the_sample(cuml_double, room, monkeypatch):
    X = groups(5000, np.eye(3) * 15, dtype=np.float32)
    if not room:
        monkeypatch.setattr(FREE_BYTES, lambda _: (0, 0))
    options = {"criteria": ["elbow"], "sample_weight": np.arange(len(X)) % 4 + 1}
    result = select_k(X, **QUICK | options, backend="cuml")
    assert result.backend == "cuml"
    assert [rows == len(X) for rows in cuml_double] == [room] * 3
    same_as_numpy(result, X, **options)


@real_gpu
def test_real_cuml():
    pytest.importorskip("cuml")
    same_as_numpy(select_k(TRI, **QUICK, backend="cuml"))


@real_gpu
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_torch_tensors(dtype):
    torch = pytest.importorskip("torch")
    X = torch.tensor(TRI, dtype=getattr(torch, dtype), device="cuda", requires_grad=True)
    result = select_k(X, **QUICK)
    assert (result.backend, result.labels.device) == ("cupy", X.device)
    assert torch.bincount(result.labels_for(3)).tolist() == [100] * 3


@real_gpu
def test_a_seed_repeats_a_large_run_exactly(gpu):
    X = gpu(groups(300_000, np.eye(4, 48) * 3, dtype=np.float32))
    first, second = (select_k(X, k=range(2, 12)) for _ in range(2))
    pd.testing.assert_frame_equal(first.table, second.table, check_exact=True)
    assert (first.labels_for(11) == second.labels_for(11)).all()
    on_cpu = select_k(X, k=range(2, 12), backend="numpy")
    assert_allclose(first.table.inertia, on_cpu.table.inertia, 2e-3)


@real_gpu
def test_a_real_memory_limit(gpu):
    import cupy

    X = groups(1_000_000, np.eye(3, 32) * 15, dtype=np.float32)
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(pool.used_bytes() + X.nbytes // 3)
    try:
        result = select_k(X, **QUICK, backend="cupy")
    finally:
        pool.set_limit(0)
    assert np.bincount(result.labels_for(3)).tolist() == [1_000_000] * 3


@real_gpu
def test_more_than_two_billion_elements():
    import cupy

    X = cupy.zeros((2**25 + 1000, 64), np.float16)
    X[-500:] = 1
    result = gpukselect.select_k(X, k=[1, 2], criteria=["elbow"])
    assert result.table.inertia[2] == 0
    assert cupy.flatnonzero(result.labels_for(2))[[0, -1]].tolist() == [len(X) - 500, len(X) - 1]
