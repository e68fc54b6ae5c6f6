"""s3:// and gs:// paths, against a server on loopback that speaks just enough of each."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gpukselect import select_k

from ..cli.conftest import run  # noqa: F401
from ..examples import TRI

FRAME = pd.DataFrame(TRI, columns=["x", "y"])


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bucket")
    (folder / "parts").mkdir()
    FRAME.to_csv(folder / "all.csv", index=False)
    FRAME[:100].to_parquet(folder / "parts" / "0.parquet")
    FRAME[100:].to_parquet(folder / "parts" / "1.parquet")
    command = [sys.executable, Path(__file__).with_name("bucket.py")]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as server:
        yield f"127.0.0.1:{int(server.stdout.readline())}"
        server.kill()


@pytest.fixture(params=["s3", "gs"])
def url(request, monkeypatch, address):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{address}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return {
        "s3": "s3://user:secret@bucket/{}?region=us-east-1",
        "gs": f"gs://anonymous@bucket/{{}}?endpoint_override={address}&scheme=http&retry_limit_seconds=3",
    }[request.param].format


@pytest.mark.parametrize("name", ["all.csv", "parts"])
def test_a_file_or_a_folder(url, run, name):  # noqa: F811
    expected = select_k(FRAME, 3).labels
    assert_array_equal(select_k(url(name), 3).labels, expected)
    assert run(f"select {url(name)} --k 3 --labels out.csv").status == 0
    assert_array_equal(pd.read_csv("out.csv").cluster, expected)


def test_an_error_shows_no_secret(url):
    with pytest.raises(FileNotFoundError, match=r"^(s3|gs)://bucket/other.csv does not exist"):
        select_k(url("other.csv"))
