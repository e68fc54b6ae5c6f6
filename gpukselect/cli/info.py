"""`gpukselect info`: what can run here."""

import platform
import re

from rich.console import Console
from rich.table import Table

from ..backends.advice import installed
from ..backends.status import backend_statuses, gpu_descriptions

_PACKAGES = (
    "gpukselect|numpy|numba|pandas|pyarrow|scikit-learn|matplotlib|dask|distributed|dask-cuda"
    r"|cupy(-cuda\d+x)?|(cudf|cuml)(-cu\d+)?"
)


def show_info() -> None:
    backends = Table("Back end", "Works", "Detail", box=None, pad_edge=False)
    for status in backend_statuses():
        backends.add_row(status.name, "yes" if status.available else "no", status.detail)
    gpus = [f"GPU {at}: {text}" for at, text in enumerate(gpu_descriptions())]
    versions = Table("Software", "Version", box=None, pad_edge=False)
    versions.add_row("Python", f"{platform.python_version()} on {platform.platform()}")
    for package, version in sorted(installed().items()):
        if re.fullmatch(_PACKAGES, package):
            versions.add_row(package, version)
    # Without markup, a library's error message keeps its brackets.
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(backends, "", *gpus, versions, sep="\n")
