"""The command line on a cluster, and on files that it streams."""

import json
import multiprocessing
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from gpukselect import select_k
from gpukselect.backends.cards import gpu_present

from ..cli.conftest import run  # noqa: F401
from ..examples import TRI


@pytest.fixture
def command(run):  # noqa: F811
    """Run a command line that must succeed."""

    def checked(line):
        ran = run(line)
        assert ran.status == 0, ran.err
        return ran

    return checked


@pytest.fixture
def refusal(run):  # noqa: F811
    return lambda line: ran.err if (ran := run(line)).status else ""


@pytest.fixture
def stream(request):
    return lambda: request.getfixturevalue("tiny_blocks")


@pytest.fixture
def folder(tmp_path):
    """Two files with a row number, text, weights, a gap, and a column constant in the first."""
    frame = pd.DataFrame(TRI, columns=["x", "y"]).assign(
        n=range(300), name="=a", w=np.arange(300) % 3 + 1, z=np.repeat([0, 1.5], [100, 200])
    )
    frame.loc[207, "y"] = np.nan
    for year, rows in (2024, frame[:100]), (2025, frame[100:]):
        (tmp_path / "rows" / f"site=s{year}").mkdir(parents=True)
        rows.to_parquet(tmp_path / "rows" / f"site=s{year}" / "0.parquet", row_group_size=50)
    return frame


def answer(ran):
    found = json.loads(ran.out)
    return found["best_k"], pd.json_normalize(found["table"])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("cluster", [False, True])
def test_streaming_gives_what_loading_gives(command, folder, stream, client, suffix, cluster):
    line = "select rows --k 2:5 --weights w --json --save model --labels"
    loaded = command(f"{line} loaded.{suffix}")
    stream()
    scheduler = f"--scheduler {client.scheduler.address}" if cluster else ""
    streamed = command(f"{line} streamed.{suffix} {scheduler}")
    assert "Using 300 rows and 3 columns (x, y, z)" in streamed.err
    assert "n (identifier)" in streamed.err
    assert "1 blank filled in y" in streamed.err
    assert answer(streamed)[0] == answer(loaded)[0]
    assert_frame_equal(answer(streamed)[1], answer(loaded)[1], rtol=1e-8)

    command(f"predict model rows --labels predicted.{suffix}")
    read = getattr(pd, f"read_{suffix}")
    assert read(f"loaded.{suffix}").cluster.notna().all()
    assert_frame_equal(read(f"streamed.{suffix}"), read(f"loaded.{suffix}"))
    assert_frame_equal(read(f"predicted.{suffix}"), read(f"loaded.{suffix}"))
    assert len(client.nthreads()) == 2
    assert Path(f"streamed.{suffix}").is_dir() == (cluster and suffix == "parquet")
    command(f"{line} streamed.{suffix} {scheduler}")  # It replaces what it wrote before.
    assert_frame_equal(read(f"streamed.{suffix}"), read(f"loaded.{suffix}"))


def test_several_arrays_are_streamed(command, stream):
    rows = np.column_stack([TRI, np.arange(300)])
    np.save("a.npy", rows[:40])
    np.save("b.npy", rows[40:])
    stream()
    command("select a.npy b.npy --k 3 --exclude column3 --scale false --save model")
    printed = command("predict model a.npy b.npy").out.splitlines()
    assert printed[0] == "column 1,column 2,column 3,cluster"
    assert_array_equal([int(line[-1]) for line in printed[1:]], select_k(TRI, 3).labels)


def test_a_streamed_fault_names_the_file_and_row(refusal, stream):
    rows = TRI.copy()
    rows[207, 1] = np.inf
    np.save("a.npy", TRI)
    np.save("b.npy", rows)
    stream()
    assert 'b.npy, row 208, column "column 2": the value is inf' in refusal("select a.npy b.npy")
    assert "is no weight" in refusal("select a.npy --weights column2")


def test_workers_that_it_starts_are_closed(command):
    before = set(multiprocessing.active_children())
    found, expected = (command(f"select wine.csv --k 2:4 --json {f}") for f in ("--workers 1", ""))
    assert_frame_equal(answer(found)[1], answer(expected)[1], rtol=1e-8)
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--workers 2 --gpus all", "only one of"),
        ("--workers 0", "--workers"),
        ("--gpus 0,0", "distinct device numbers"),
        ("--gpus first", "distinct device numbers"),
        ("--scheduler nonsense://", "Cannot reach a Dask scheduler"),
    ],
)
def test_bad_flags(refusal, flags, message):
    assert message in refusal(f"select wine.csv {flags}")


@pytest.mark.skipif(gpu_present(), reason="there is a GPU")
def test_gpus_with_no_gpu(refusal):
    assert "--gpus needs a GPU" in refusal("select wine.csv --gpus all")


def test_a_cluster_without_dask(refusal, monkeypatch):
    monkeypatch.delattr("gpukselect.partitions.dask.clients")
    monkeypatch.setitem(sys.modules, "gpukselect.partitions.dask.clients", None)
    assert "`dask` extra" in refusal("select wine.csv --workers 2")
