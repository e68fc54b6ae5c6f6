"""`select_k` on Dask collections, on worker processes and on Dask's threads."""

import subprocess
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

from benchmarks.datasets import groups
from benchmarks.traffic import counting
from gpukselect import KSelect, select_k
from gpukselect.partitions.dask import engine
from gpukselect.partitions.opening import open_rows

from ..examples import LINE, TRI

KS = range(1, 6)
FRAME = pd.DataFrame(TRI, columns=["x", "y"], index=np.arange(300) * 7 + 3)
SCORES = ["inertia", "silhouette", "davies_bouldin", "calinski_harabasz"]
CRITERIA = ["elbow", *SCORES[1:]]


def scores(X, **options):
    return (
        select_k(X, KS, criteria=CRITERIA, scale=False, **options)
        .table.loc[3, SCORES]
        .to_numpy(float)
    )


def unknown_lengths(array):
    return array[da.ones(len(array), chunks=array.chunks[:1], dtype=bool)]


def test_empty_chunks(any_client):
    X = da.from_array(LINE, ((0, 4, 0, 5, 0), 1))
    assert_allclose(scores(X, client=any_client), [6, 0.888174, 1 / 9, 700], 1e-6)


def test_a_lazily_filtered_frame(any_client):
    frame = dd.from_pandas(FRAME, 4)
    result = select_k(frame[frame.x > 0], KS, scale=False, client=any_client)
    assert result.rows == 248
    assert result.table.inertia[3] == pytest.approx(465.576213)
    assert result.columns == ("x", "y")
    assert_series_equal(result.labels.compute(), select_k(FRAME[FRAME.x > 0], KS).labels)


def test_uneven_chunks_on_two_workers(client):
    X = da.from_array(TRI, ((10, 190, 100), 2))
    result = select_k(X, KS, criteria=CRITERIA, client=client)
    assert_allclose(result.table.loc[3, SCORES], [592.305389, 0.818388, 0.247263, 2607.554], 2e-6)
    assert result.table.inertia[1] == pytest.approx(10992.766093)
    assert result.labels.chunks == X.chunks[:1]
    expected = select_k(TRI, KS, criteria=CRITERIA).labels
    assert_array_equal(client.compute(result.labels).result(), expected)


@pytest.mark.parametrize(
    "X",
    [
        TRI,
        FRAME,
        da.from_array(TRI, (70, 1)),
        da.from_array(TRI, 3),
        unknown_lengths(da.from_array(TRI, (64, 1))),
        dd.from_pandas(FRAME, 3),
    ],
    ids=["in memory", "pandas", "split columns", "100 chunks", "unknown lengths", "frame"],
)
def test_small_data_gives_the_table_of_memory(client, X):
    expected, result = select_k(TRI, KS), select_k(X, KS, scale=False, client=client)
    assert_frame_equal(result.table, expected.table, rtol=1e-9)
    assert result.best_k == expected.best_k
    assert_array_equal(np.asarray(result.labels_for(4)), expected.labels_for(4))


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "cosine"},
        {"scale": True},
        {"k": None, "scale": "auto"},
        {"criteria": ["bic", "gap", "stability"]},
    ],
)
def test_options(client, options):
    options = {"k": KS, **options}
    result = select_k(da.from_array(TRI, 80), client=client, **options)
    assert_frame_equal(result.table, select_k(TRI, **options).table, rtol=1e-8)


@pytest.mark.parametrize("rows", [2000, 60_000])
def test_a_cloud_gets_the_segments_of_memory(client, rows):
    X = np.random.default_rng(0).gamma(2, size=(rows, 3)) @ [[3, 1, 0], [0, 2, 1], [0, 0, 1]]
    expected, result = (
        select_k(each, silhouette_sample=100, client=where)
        for each, where in [(X, None), (da.from_array(X, (rows // 3, 3)), client)]
    )
    assert (result.structure, result.summary()) == ("segments", expected.summary())


@pytest.fixture(scope="module")
def large():
    X = groups(300_000, 8, neat=True, count=6)
    X = X[np.argsort(select_k(X, 6, criteria=["elbow"]).labels, kind="stable")]
    return X, select_k(X, range(2, 10))


@pytest.mark.parametrize("chunks", [-1, 1000, ((1, 0, 249_999, 50_000), 3)])
def test_large_data_sorted_by_cluster(any_client, large, chunks):
    X, expected = large
    result = select_k(da.from_array(X, chunks, name=False), range(2, 10), client=any_client)
    assert result.best_k == expected.best_k == 6
    assert_allclose(result.table.inertia, expected.table.inertia, 1e-6)  # The sample is the same.


def test_rounds_do_not_grow_with_rows_and_results_stay_small(in_process):
    counts = []
    for rows in 300_000, 1_500_000:
        X = da.from_array(groups(rows, 8, neat=True, count=6), (rows // 6, -1), name=False)
        with counting() as traffic:
            select_k(X, range(2, 10), client=in_process)
        counts.append(traffic.rounds)
        tallies = [done for done in traffic.passes if done.name == "block_sums"]
        assert max(max(done.task, done.merged, *done.results) for done in tallies) < 8000
    assert counts[1] <= counts[0] <= 12


def test_small_data_takes_few_rounds(in_process):
    with counting() as traffic:
        select_k(np.random.default_rng(0).random((5000, 4)), range(2, 10), client=in_process)
    assert traffic.rounds <= 12


def test_small_chunks_share_a_task(in_process):
    with counting() as traffic:
        select_k(da.from_array(TRI, (1, -1)), 3, client=in_process)
    assert {len(done.results) for done in traffic.passes} == {4}


def test_many_blocks_merge_in_a_tree(monkeypatch):
    monkeypatch.setattr("gpukselect.partitions.dask.chunks.JOINED_BYTES", 1)
    with counting() as traffic:
        assert_allclose(scores(da.from_array(TRI, (6, -1))), scores(TRI), 1e-9)
    assert {len(done.results) for done in traffic.passes} == {50}


@pytest.mark.parametrize("room", [0, 2**30])
def test_rows_are_computed_once_if_they_fit_and_else_on_each_pass(monkeypatch, room):
    monkeypatch.setattr(engine, "LOCAL_BYTES", room)
    calls = []
    X = da.from_array(TRI, (150, -1)).map_blocks(lambda x: calls.append(0) or x, meta=TRI[:0])
    assert_allclose(scores(X), scores(TRI), 1e-9)
    assert len(calls) == 2 if room else len(calls) > 6


def test_rows_too_large_for_the_workers_are_not_kept(in_process, monkeypatch):
    monkeypatch.setattr(engine, "KEPT_SHARE", 0)
    with open_rows(da.from_array(TRI, (100, -1)), centers=1, client=in_process) as opened:
        assert opened.parts.reduce(lambda _, block: [block.start]) == [0, 100, 200]
        assert not opened.parts.placement.blocks


@pytest.mark.parametrize("kind", ["array", "series", "memory", "rows in memory"])
def test_weights_in_any_chunks(any_client, kind):
    weights = np.arange(300) % 4
    X = TRI if kind == "rows in memory" else dd.from_pandas(FRAME, 3)
    given = {"series": dd.from_pandas(pd.Series(weights), 7), "memory": weights}
    given = given.get(kind, da.from_array(weights, 110))
    found = scores(X, sample_weight=given, client=any_client)
    assert_allclose(found, scores(TRI, sample_weight=weights), 1e-9)


def test_predict_is_lazy_and_keeps_chunks_and_index():
    result = select_k(FRAME, KS)
    expected = result.labels_for(4)

    def refuse(*args, **kwargs):
        raise AssertionError("computed")

    frame = dd.from_pandas(FRAME.assign(name="a")[["name", "y", "x"]], 4)
    array = da.from_array(TRI, ((0, 290, 10), 1))
    with dask.config.set(scheduler=refuse):
        of_frame, of_array = result.predict(frame, 4), result.predict(array, 4)
        of_none = result.predict(frame[frame.x > 99], 4)
    assert of_frame.divisions == frame.divisions
    assert_series_equal(of_frame.compute(), expected)
    assert (of_array.chunks, of_array.dtype) == (((0, 290, 10),), np.int32)
    assert_array_equal(of_array.compute(), expected)
    assert len(of_none.compute()) == 0
    with pytest.raises(ValueError, match="1 columns, but the model was fitted on 2"):
        result.predict(array[:, :1])


def test_predict_sends_rows_in_memory_to_a_client(client):
    result = select_k(FRAME, KS)
    assert_series_equal(result.predict(FRAME, client=client), result.labels)


def test_the_estimator_transforms_lazily():
    model = KSelect(k=KS).fit(TRI)
    assert_allclose(model.transform(da.from_array(TRI, 70)).compute(), model.transform(TRI))


def test_errors_name_the_first_bad_cell_of_the_whole_data(any_client):
    frame = FRAME.copy()
    frame.iloc[[207, 290], 1] = np.inf
    with pytest.raises(ValueError, match=r'row 207 .*column "y"'):
        select_k(dd.from_pandas(frame, 10), KS, client=any_client)
    weights = da.from_array(np.where(np.arange(300) == 250, -1, 1), 40)
    with pytest.raises(ValueError, match="row 250 has -1"):
        select_k(da.from_array(TRI, 70), KS, sample_weight=weights, client=any_client)


def test_lazy_labels_name_a_bad_cell():
    result, frame = select_k(FRAME, KS), FRAME.copy()
    frame.iloc[207, 1] = np.inf
    with pytest.raises(ValueError, match="row 207, column 1"):
        result.predict(da.from_array(frame.to_numpy(), 100)).compute()
    with pytest.raises(ValueError, match=r"partition 2.*row 7, column 1"):
        result.predict(dd.from_pandas(frame, 3)).compute()


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (da.ones(9), {}, "must be 2-D"),
        (da.ones((9, 2), dtype=complex), {}, "real numbers"),
        (dd.from_pandas(FRAME.assign(name="a")[["name"]], 2), {}, "no numeric column"),
        (dd.from_pandas(FRAME, 2).query("x > 99"), {}, "is empty"),
        (dask.delayed(TRI), {}, "Dask array or DataFrame"),
        (da.ones((9, 2)), {"sample_weight": da.ones(8)}, "each of X's 9 rows"),
        (da.ones((9, 2)), {"sample_weight": da.ones((9, 2))}, "each of X's 9 rows"),
        (da.ones((9, 2)), {"backend": "tpu"}, "backend must be one of"),
        (da.ones((9, 2)), {"n_jobs": 0}, "n_jobs must be"),
        (TRI, {"client": "scheduler"}, "must be a dask.distributed.Client"),
    ],
)
def test_bad_input(X, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        select_k(X, KS, **options)


def test_dask_is_not_imported_unless_it_is_used():
    code = (
        "import sys, gpukselect.cli.select_command, gpukselect.metrics, gpukselect.select;"
        "sys.exit('dask' in sys.modules or 'distributed' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
