"""Turn the `backend` argument into a back end."""

from ..data.block import Array, device_of
from ..data.space import working_dtype
from ..data.sparse_rows import SparseRows
from ..messages.arguments import check_choice
from .advice import install_advice
from .cards import PAIR_OVERHEAD, gpu_present, visible_cards
from .gpu import gpu_problem
from .numpy.cpu_backend import NumpyBackend
from .protocol import Backend
from .threads import thread_count

NAMES = ("auto", "numpy", "cupy", "cuml")

# Estimates, from the times in docs/performance.md.
CORE_RATE = 1e11  # float32 multiply-adds a second in a sweep
START_SECONDS = 2.0  # Every call is charged this, so that the choice does not depend on history.
UPLOAD_RATE = 8e9  # bytes a second
PASSES = 4  # over rows that do not stay on the device


def choose_backend(
    name: str, values: Array, centers: int, n_jobs: int | None = None, *, cores: int | None = None
) -> tuple[Backend, str]:
    """The back end for measuring `values` against `centers` points, and why if it is a fallback.

    `cores` is how many would share `values` on the CPU, if other tasks add theirs to `n_jobs`.
    """
    check_choice("backend", name, NAMES)
    device = device_of(values)
    if name == "auto" and (device is not None or _gpu_gains(values, centers, cores or n_jobs)):
        if problem := gpu_problem(device):
            return NumpyBackend(n_jobs), f"A GPU is present but was not used: {problem}."
        name = "cupy"
    if name in ("auto", "numpy"):
        return NumpyBackend(n_jobs), ""
    if problem := backend_problem(name, device):
        raise RuntimeError(f"backend={name!r} cannot run: {problem}.")
    if name == "cuml":
        from .cuml import CumlBackend

        return CumlBackend(n_jobs, device), ""
    from .cupy.gpu_backend import CupyBackend

    return CupyBackend(n_jobs, device), ""


def backend_problem(name: str, device: int | None = None) -> str:
    """Why a GPU back end cannot run here, or nothing."""
    if name == "cuml":
        try:
            import cuml.cluster  # noqa: F401
        except Exception as error:  # It loads native libraries, which fail in many ways.
            return f"cuML does not import ({error}): {install_advice('cuml-cuda')}"
    return gpu_problem(device)


def _gpu_gains(values: Array, centers: int, n_jobs: int | None) -> bool:
    """Whether the first GPU should finish sooner than the CPU, start and upload included."""
    if isinstance(values, SparseRows):  # No estimate is known, and they must fit on the device.
        return False
    (rows, columns), dtype = values.shape, working_dtype(values.dtype)
    work = rows * centers * (columns + PAIR_OVERHEAD)
    cpu_seconds = work * (dtype.itemsize / 4) / (CORE_RATE * thread_count(n_jobs))
    if cpu_seconds <= START_SECONDS or not gpu_present():  # Even asking the driver takes time.
        return False
    if not (cards := visible_cards()):
        return True  # `gpu_problem` will say what is wrong.
    size = rows * columns * values.dtype.itemsize
    uploaded = size if size <= cards[0].memory / 2 else PASSES * size
    return START_SECONDS + uploaded / UPLOAD_RATE + work / cards[0].rate(dtype) < cpu_seconds
