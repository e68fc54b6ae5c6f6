"""The public scores on Dask, and the same contract for every back end."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import get_task_stream
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn import metrics

import gpukselect
from gpukselect import select_k, silhouette_score
from gpukselect.data.block import to_host
from gpukselect.partitions.opening import open_rows

from ..examples import TRI

NAMES = [
    "silhouette_score",
    "silhouette_samples",
    "davies_bouldin_score",
    "calinski_harabasz_score",
]
TRUTH = np.repeat([2, 0, 1], 100)
MANY = np.arange(300) % 280 - 1
WORDS = np.array(["b", "c", "a"])[TRUTH]
X = da.from_array(TRI, ((10, 0, 190, 100), 1))


@pytest.mark.parametrize("name", NAMES)
def test_agrees_with_scikit_learn(in_process, backend, name):
    labelings = np.array([TRUTH, MANY])
    expected = [getattr(metrics, name)(TRI, labels) for labels in labelings]
    labels = da.from_array(labelings, (1, 130))
    found = getattr(gpukselect, name)(X, labels, backend=backend, client=in_process)
    assert_allclose(found, expected, 1e-6, 1e-7)


@pytest.mark.parametrize(
    "labels",
    [
        TRUTH,
        da.from_array(WORDS, 70),
        da.from_array(TRUTH[:, None], 70),
        dd.from_pandas(pd.Series(WORDS), 4),
        dd.from_pandas(pd.Series(WORDS, dtype="category"), 4),
        dd.from_pandas(pd.DataFrame({"cluster": TRUTH}), 4),
        [da.from_array(TRUTH, 70), WORDS],
    ],
)
@pytest.mark.parametrize("rows", [X, TRI], ids=["lazy", "in memory"])
def test_labels_of_any_kind(rows, labels):
    assert_allclose(silhouette_score(rows, labels), 0.818388, 1e-6)


def test_lazy_labels_and_weights_on_worker_processes(client):
    frame = dd.from_pandas(pd.DataFrame(TRI, columns=["x", "y"]).assign(w=TRUTH + 1), 4)
    frame, kept = frame[frame.x > 0], TRI[:, 0] > 0
    rows = frame[["x", "y"]]
    labels = select_k(rows, 3, client=client).labels
    found = silhouette_score(rows, labels, sample_weight=frame.w, client=client)
    weights = TRUTH[kept] + 1
    expected = metrics.silhouette_score(TRI[kept].repeat(weights, 0), TRUTH[kept].repeat(weights))
    assert found == pytest.approx(expected)


def test_a_sample_keeps_a_small_cluster(client):
    labels = np.where(np.arange(300) < 297, TRUTH, 3)
    found = silhouette_score(X, labels, sample_size=150, random_state=0, client=client)
    assert found == pytest.approx(metrics.silhouette_score(TRI, labels), abs=0.06)


def test_the_exact_silhouette_runs_on_every_worker(client):
    with get_task_stream(client) as stream:
        silhouette_score(TRI, TRUTH, client=client)
    shares = [task for task in stream.data if "cross" in str(task["key"])]
    assert len({task["worker"] for task in shares}) == 2


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (da.from_array(np.where(np.arange(300) == 222, np.nan, TRUTH), 50), "row 222"),
        (da.from_array(TRUTH[1:], 50), "299 labels for 300 rows"),
        ([da.from_array(TRUTH, 50), TRUTH[1:]], "equally long"),
        (da.zeros((2, 2, 300)), "must have the shape"),
        (da.zeros(300, chunks=50), "Number of labels is 1"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        silhouette_score(X, labels)


@pytest.mark.parametrize("options", [{}, {"metric": "cosine", "sample_weight": TRUTH * 0.7}])
def test_every_back_end_gives_the_table_of_memory(in_process, backend, options):
    options = {"k": range(2, 5), "n_init": 2, "backend": backend, **options}
    result, expected = select_k(X, client=in_process, **options), select_k(TRI, **options)
    assert result.backend == backend
    assert_frame_equal(result.table, expected.table, rtol=1e-6)
    assert_array_equal(result.labels.compute(), expected.labels)


def test_every_back_end_names_a_bad_cell(in_process, backend):
    bad = TRI.copy()
    bad[207, 1] = np.nan
    with pytest.raises(ValueError, match="row 207, column 1"):
        select_k(bad, 3, backend=backend, client=in_process)


def test_a_client_with_no_gpu_drives_workers_that_have_one(in_process, gpu, monkeypatch):
    def refuse(*args):
        raise RuntimeError("no GPU")

    monkeypatch.setattr("gpukselect.partitions.dask.distribute.choose_backend", refuse)
    result = select_k(X, range(2, 5), backend="cupy", client=in_process)
    assert result.backend == "cupy"
    assert_frame_equal(result.table, select_k(TRI, range(2, 5)).table, rtol=1e-6)


def test_chunks_that_are_on_a_gpu_already(gpu):
    with open_rows(X.map_blocks(to_host, meta=TRI[:0]), centers=3) as opened:
        assert opened.backend == "numpy"
    rows = da.from_array(TRI, (60, -1)).map_blocks(gpu, meta=TRI[:0])
    with open_rows(rows, centers=3, n_jobs=1) as opened:
        assert opened.backend == "cupy"
        assert_array_equal(np.vstack(opened.parts.reduce(lambda _, b: [to_host(b.values)])), TRI)
