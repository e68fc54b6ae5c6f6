"""Turn the `backend` argument into a back end."""

from ..data.block import Array, device_of
from ..messages.arguments import check_choice
from .advice import install_advice
from .cards import gpu_present
from .gpu import gpu_problem
from .numpy.cpu_backend import NumpyBackend
from .protocol import Backend

NAMES = ("auto", "numpy", "cupy", "cuml")

LEAST_WORK = 1e11  # multiply-adds in a pass, below which starting a GPU costs more than it saves
LEAST_CENTERS = 100  # with fewer, sending a row takes longer than measuring it on the CPU


def choose_backend(
    name: str, values: Array, centers: int, n_jobs: int | None = None
) -> tuple[Backend, str]:
    """The back end for measuring `values` against `centers` points, and why if it is a fallback."""
    check_choice("backend", name, NAMES)
    device = device_of(values)
    if name == "auto" and (device is not None or (_gains(values.shape, centers) and gpu_present())):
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


def _gains(shape: tuple[int, int], centers: int) -> bool:
    rows, columns = shape
    return centers >= LEAST_CENTERS and rows * centers * (columns + 32) >= LEAST_WORK
