import subprocess
import sys
from importlib.metadata import version

import pytest


def imported(*args):
    command = [sys.executable, "-X", "importtime", "-m", "gpukselect", *args]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "typer" in packages
    return packages


@pytest.mark.parametrize("args", [["--help"], ["select", "--help"], ["--version"]])
def test_help_loads_no_numerical_library(args):
    assert not imported(*args) & {"numpy", "pandas", "pyarrow", "numba", "rich"}


@pytest.mark.usefixtures("run")
def test_a_small_file_loads_only_what_it_needs():
    unwanted = {"sklearn", "matplotlib", "dask", "cupy", "jinja2", "python_calamine"}
    assert not imported("select", "wine.csv") & unwanted


def test_version_info_and_no_arguments(run):
    assert run("--version").out == f"gpukselect {version('gpukselect')}\n"
    assert "numba" in run("info").out
    assert "predict" in run("").out
