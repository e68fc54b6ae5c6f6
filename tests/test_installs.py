"""What we read from the driver, the install that we advise, and the cards that `--gpus` takes."""

import os
import re
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

from gpukselect.backends import advice, gpu
from gpukselect.backends.cards import visible_cards
from gpukselect.cli.info import show_info
from gpukselect.partitions.dask.clients import gpu_workers

from .emulation import driver
from .emulation.driver import H100, T4, V100

PROJECT = tomllib.loads(Path(__file__).parents[1].joinpath("pyproject.toml").read_text())["project"]


def test_cards_are_read_from_the_driver(monkeypatch):
    driver.install(monkeypatch, [H100, T4])
    first, second = visible_cards()
    assert (first.name, first.capability, first.memory) == ("NVIDIA H100", (9, 0), 80 * 2**30)
    assert (first.bandwidth, second.bandwidth) == pytest.approx((3.35e12, 3.2e11), 0.01)


def test_a_driver_with_no_card_is_no_gpu(monkeypatch):
    driver.install(monkeypatch, [])
    assert "no GPU is visible" in gpu.gpu_problem()


@pytest.mark.parametrize(
    ("cards", "version", "packages", "expected"),
    [
        ([H100], 13_000, [], "install gpukselect's `cuda13` extra"),
        ([H100], 12_080, [], "install gpukselect's `cuda12` extra"),
        ([H100, V100], 13_000, [], "install gpukselect's `cuda12` extra"),
        ([T4], 13_000, ["cupy-cuda12x", "cuml-cu12"], "install gpukselect's `cuda12` extra"),
        ([T4], 13_000, ["cudf-cu12"], "install gpukselect's `cuda12` extra"),
        ([V100], 13_000, ["cupy-cuda13x"], "run `pip uninstall cupy-cuda13x`, then .*`cuda12`"),
        ([T4], 13_000, ["cupy-cuda12x", "cupy-cuda13x"], "run `pip uninstall cupy-cuda12x cupy-"),
        ([V100], 13_000, ["cupy"], "run `conda install -c conda-forge cupy cuda-version=12`"),
        ([T4], 11_080, [], "update NVIDIA's driver"),
    ],
)
def test_a_failure_names_the_install_that_suits(monkeypatch, cards, version, packages, expected):
    def fail(*_):
        raise OSError("libnvrtc is missing")

    driver.install(monkeypatch, cards, version)
    monkeypatch.setattr(advice, "installed", lambda: dict.fromkeys(packages, "14.0.1"))
    monkeypatch.setattr(gpu, "find_spec", lambda name: any(name in p for p in packages))
    monkeypatch.setattr(gpu, "_check", fail)
    assert re.search(f"[:,] {expected}", gpu.gpu_problem())


def test_info_lists_the_cards_and_their_install_with_no_cupy(monkeypatch, capsys):
    driver.install(monkeypatch, [V100])
    monkeypatch.setattr(advice, "installed", dict)
    monkeypatch.setattr(gpu, "find_spec", lambda _: None)
    monkeypatch.setitem(sys.modules, "cuml", None)
    monkeypatch.setenv("COLUMNS", "300")
    show_info()
    out = capsys.readouterr().out
    assert "GPU 0: Tesla V100, 16 GiB, compute capability 7.0, driver for CUDA 13.0" in out
    assert re.findall(r"`(\S+)` extra", out) == ["cuda12", "cuml-cuda12"]


def allows(requirements, name, version, **platform):
    found = [r for r in map(Requirement, requirements) if r.name == name]
    assert found
    return all(version in r.specifier for r in found if not r.marker or r.marker.evaluate(platform))


def test_colab_s_versions_are_allowed():
    extras = PROJECT["optional-dependencies"]
    requirements = PROJECT["dependencies"] + extras["cuml-cuda12"] + extras["dask-cuda"]
    colab = {"pandas": "2.2.2", "cuml-cu12": "26.2.0", "dask-cuda": "26.2.0", "numba": "0.61.2"}
    assert [name for name in colab if not allows(requirements, name, colab[name])] == []


def test_an_intel_mac_gets_a_numba_that_has_wheels():
    def newer_allowed(machine):
        mac = {"sys_platform": "darwin", "platform_machine": machine}
        return allows(PROJECT["dependencies"], "numba", "0.63.0", **mac)

    assert (newer_allowed("x86_64"), newer_allowed("arm64")) == (False, True)


@pytest.mark.parametrize(
    ("visible", "asked", "taken"),
    [
        ("2,3", [0, 1], "2,3"),
        ("GPU-9bac, MIG-77f0", [1], "MIG-77f0"),
        ("2,3", None, "2,3"),
        (None, [3, 1], "3,1"),
        ("2,3", [2], "--gpus asks for device 2, but CUDA_VISIBLE_DEVICES=2,3 leaves 2"),
    ],
)
def test_device_numbers_count_the_visible_gpus(monkeypatch, visible, asked, taken):
    def cluster(**_):
        raise OSError(os.environ["CUDA_VISIBLE_DEVICES"])  # dask-cuda's workers take these cards.

    driver.install(monkeypatch, [H100] * 4)
    monkeypatch.setitem(sys.modules, "dask_cuda", SimpleNamespace(LocalCUDACluster=cluster))
    monkeypatch.setattr(os, "environ", {"CUDA_VISIBLE_DEVICES": visible} if visible else {})
    with pytest.raises(RuntimeError, match=f"^{taken},|: {taken}$"), gpu_workers(asked):
        pass
