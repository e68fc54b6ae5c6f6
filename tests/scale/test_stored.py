"""Memory-mapped arrays, and Parquet and .npy files given by path."""

import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import gpukselect
from benchmarks.datasets import groups
from gpukselect import select_k
from gpukselect.partitions.opening import open_rows

from ..examples import TRI

KS = range(1, 6)
FRAME = pd.DataFrame(TRI, columns=["x", "y"], index=np.arange(300) * 7 % 300)

pytestmark = pytest.mark.usefixtures("tiny_blocks")


@pytest.fixture
def sources(tmp_path):
    np.save(tmp_path / "all.npy", TRI)
    FRAME.to_parquet(tmp_path / "all.parquet", row_group_size=110)
    for kind in "npy", "parquet":
        (tmp_path / kind).mkdir()
    for number, rows in (2, slice(10)), (10, slice(10, 300)):
        np.save(tmp_path / "npy" / f"part{number}.npy", np.asfortranarray(TRI[rows]))
        FRAME[rows][["y", "x"] if number > 2 else ["x", "y"]].to_parquet(
            tmp_path / "parquet" / f"part{number}.parquet"
        )
    FRAME[:0].to_parquet(tmp_path / "parquet" / "part3.parquet")
    pq.write_table(pa.table({"vector": list(TRI)}), tmp_path / "vectors.parquet")
    return {
        "mapped": np.load(tmp_path / "all.npy", mmap_mode="r"),
        "npy": str(tmp_path / "all.npy"),
        "npy folder": tmp_path / "npy",
        "parquet": tmp_path / "all.parquet",
        "parquet list": [tmp_path / "parquet" / f"part{n}.parquet" for n in (2, 3, 10)],
        "dataset": ds.dataset(tmp_path / "all.parquet"),
        "vectors": tmp_path / "vectors.parquet",
    }


@pytest.mark.parametrize(
    "kind", ["mapped", "npy", "npy folder", "parquet", "parquet list", "dataset", "vectors"]
)
def test_files_give_the_table_of_memory(sources, any_client, kind):
    expected, result = (
        select_k(TRI, KS),
        select_k(sources[kind], KS, scale=False, client=any_client),
    )
    assert_frame_equal(result.table, expected.table, rtol=1e-9)
    assert_array_equal(result.labels_for(4), expected.labels_for(4))
    with open_rows(sources[kind], centers=1) as opened:
        assert not opened.parts.resident


def test_every_back_end_streams(sources, backend):
    options = {"k": [2, 3], "n_init": 2, "sample_weight": np.arange(300) % 3}
    result = select_k(sources["parquet"], backend=backend, scale=False, **options)
    assert result.columns == ("x", "y")
    assert_frame_equal(result.table, select_k(TRI, **options).table, rtol=1e-6)


def test_a_small_file_is_read_once(sources, monkeypatch):
    monkeypatch.setattr("gpukselect.partitions.stored.LOADED_BYTES", 2 * TRI.nbytes)
    result = select_k(sources["parquet"], KS, scale=False)
    sources["parquet"].unlink()
    assert_array_equal(result.labels, select_k(TRI, KS).labels)


@pytest.mark.parametrize("name", ["silhouette_samples", "davies_bouldin_score"])
def test_scores(sources, name):
    score, labels = getattr(gpukselect, name), np.arange(300) // 70
    assert_allclose(score(sources["parquet"], labels), score(TRI, labels), 1e-9)


def test_predict_finds_columns_by_name(sources, tmp_path):
    result = select_k(FRAME, KS)
    FRAME.assign(name="a")[["name", "y", "x"]].to_parquet(tmp_path / "new.parquet")
    assert_array_equal(result.predict(tmp_path / "new.parquet"), result.labels)
    with pytest.raises(ValueError, match=r'no column "x".*also lacks y'):
        result.predict(sources["vectors"])


def test_a_datasets_schema_picks_columns(tmp_path):
    FRAME.assign(name="a").to_parquet(tmp_path / "rows.parquet")
    dataset = ds.dataset(tmp_path, pa.schema({"y": pa.float64()}))
    assert select_k(dataset, 2).columns == ("y",)


def test_bad_files(sources, tmp_path):
    def refused(X, message):
        with pytest.raises((OSError, TypeError, ValueError), match=message):
            select_k(X, KS)

    path = tmp_path / "bad.parquet"
    refused(path, "does not exist")
    path.write_text("x,y")
    refused(path, "Cannot read")
    FRAME[:0].to_parquet(path)
    refused(path, "is empty")
    pq.write_table(pa.table({"vector": [[1.0, 2], [3, 4], [5]]}), path)
    refused(path, "the list has 1 numbers")
    np.save(tmp_path / "narrow.npy", TRI[:, 0])
    refused([sources["npy"], tmp_path / "narrow.npy"], 'narrow.npy has no column "column 2"')


def test_any_arrow_dataset(sources):
    assert select_k(sources["dataset"].filter(ds.field("x") > 0), 2).rows == (TRI[:, 0] > 0).sum()
    assert select_k(ds.dataset(pa.table(FRAME)), 2).columns == ("x", "y")


@pytest.mark.parametrize("kind", ["mapped", "parquet"])
def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("gpukselect.io.formats.BATCH_BYTES", 2**20)
    peaks = []
    for rows in 1_100_000, 1_100_000, 3_300_000:  # The first run may compile.
        X, path = groups(rows, 2, neat=True, count=4), tmp_path / f"{len(peaks)}.{kind}"
        if kind == "mapped":
            X.tofile(path)
            source = np.memmap(path, X.dtype, "r", shape=X.shape)
        else:
            pq.write_table(pa.table(list(X.T), names=["x", "y"]), path, use_dictionary=False)
            source = path
        tracemalloc.start()
        select_k(source, range(2, 8), criteria=["elbow"], n_init=2, n_jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 1_100_000  # half a byte for each further row
