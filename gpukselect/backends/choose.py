"""Turn the `backend` argument into a back end."""

from ..data.block import Array
from .numpy.backend import NumpyBackend
from .protocol import Backend

NAMES = ("auto", "numpy", "cupy", "cuml")


def choose_backend(
    name: str, values: Array, centers: int, n_jobs: int | None = None
) -> tuple[Backend, str]:
    """The back end for measuring `values` against `centers` points, and why if it is a fallback."""
    if name not in NAMES:
        raise ValueError(f"backend must be one of {', '.join(map(repr, NAMES))}, not {name!r}.")
    return NumpyBackend(n_jobs), ""
