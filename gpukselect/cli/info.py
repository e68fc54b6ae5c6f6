"""`gpukselect info`: what can run here."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from rich.console import Console
from rich.table import Table

from ..backends.status import backend_statuses

_PACKAGES = (
    *("gpukselect", "numpy", "numba", "pandas", "pyarrow", "scikit-learn", "matplotlib"),
    *("dask", "distributed", "dask-cuda"),
    *("cupy", "cupy-cuda12x", "cupy-cuda13x", "cuml", "cuml-cu12", "cuml-cu13"),
)


def show_info() -> None:
    backends = Table("Back end", "Works", "Detail", box=None, pad_edge=False)
    for status in backend_statuses():
        backends.add_row(status.name, "yes" if status.available else "no", status.detail)
    versions = Table("Software", "Version", box=None, pad_edge=False)
    versions.add_row("Python", f"{platform.python_version()} on {platform.platform()}")
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions.add_row(package, version(package))
    # Without markup, a hint such as gpukselect[cuda12] keeps its brackets.
    Console(markup=False, emoji=False, highlight=False).print(backends, "", versions)
