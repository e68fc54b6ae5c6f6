"""The containers that sparse rows come in."""

import copy

import anndata
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from gpukselect import KSelect, metrics, select_k
from gpukselect.data.block import on_device, to_host
from gpukselect.partitions.dask.clients import local_workers

from .matrices import ELBOW, counts, names

X, TOPICS = counts()


@pytest.fixture(scope="module")
def expected():
    return select_k(X, 3, **ELBOW)


def assert_same(result, expected):
    np.testing.assert_array_equal(to_host(result.labels), expected.labels)
    np.testing.assert_allclose(result.centers, expected.centers, atol=1e-12)


def untidy():
    """Each count as that many entries of 1, in falling order, and a stored zero."""
    columns = X.indices.repeat(X.data).reshape(len(TOPICS), -1)[:, ::-1]
    columns = np.c_[columns, np.full(len(columns), 299)]
    data, starts = (columns < 299).astype(float).ravel(), np.arange(len(columns) + 1)
    return sparse.csr_array((data, columns.ravel(), starts * columns.shape[1]), X.shape)


@pytest.mark.parametrize(
    "rows",
    [
        *(sparse.csc_matrix(X), sparse.csr_matrix(X, dtype=np.uint8), X.astype(np.float32)),
        *(X.tolil(), X.todok(), X.tobsr((2, 2)), untidy(), untidy().tocoo()),
    ],
    ids=lambda rows: f"{type(rows).__name__}-{rows.dtype}",
)
def test_any_format_gives_one_answer_and_is_left_alone(rows, expected):
    before = copy.deepcopy(rows)
    assert_same(select_k(rows, 3, scale="auto", **ELBOW), expected)
    for name in {"data", "indices", "indptr", "coords"} & vars(before).keys():
        np.testing.assert_array_equal(getattr(rows, name), getattr(before, name))


@pytest.mark.parametrize("kind", ["csr", "csc"])
def test_rows_on_the_gpu_get_labels_there(gpu, kind, expected):
    from cupyx.scipy.sparse import csr_matrix

    given = untidy()
    rows = csr_matrix(given) if kind == "csr" else csr_matrix(given.T.tocsr()).T
    result = select_k(rows, 3, **ELBOW)
    assert (result.backend, on_device(result.labels)) == ("cupy", True)
    assert_same(result, expected)
    assert len(rows.data) == len(untidy().data)
    for labels in result.predict(rows), result.predict(gpu(X.toarray())):
        np.testing.assert_array_equal(labels.get(), expected.labels)
    assert not result.unusual(rows).get().all()
    np.testing.assert_array_equal(result.predict(rows, backend="numpy").get(), expected.labels)
    pd.testing.assert_frame_equal(result.describe(), expected.describe())


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (sparse.csr_array([[1, 0], [0, 2], [0, np.nan]]), {}, r"\(NaN\) in row 2, column 1"),
        (sparse.csr_array([[1, 0], [np.inf, 2]]), {"metric": "cosine"}, "infinity in row 1"),
        (sparse.csr_array([[1, 0], [1e200, 2]]), {}, "too large to square"),
        (sparse.csr_array((5, 3)), {"metric": "cosine"}, "Every row of X is all zeros"),
        (sparse.csr_array((0, 3)), {}, "X is empty"),
        (sparse.coo_array(np.ones(3)), {}, "must be 2-D"),
        (sparse.csr_array((2, 2**24 + 1)), {}, "limit for sparse rows is 16,777,216"),
        (sparse.csr_array(([1.0], [7], [0, 1]), (1, 3)), {}, "outside its 3 columns"),
        (sparse.hstack([X, np.full((190, 1), 1.7e9)]), {}, "Column 300 of X is about 1.7e.09"),
        (X, {"sample_weight": -np.ones(190)}, "not negative"),
    ],
)
def test_bad_rows_are_named(rows, options, message):
    with pytest.raises(ValueError, match=message):
        select_k(rows, **options)


def test_bad_new_rows_are_named(expected):
    rows = X.astype(float).tolil()
    rows[5, 299] = np.nan
    for method in expected.predict, expected.unusual:
        with pytest.raises(ValueError, match="row 5, column 299"):
            method(rows)
    with pytest.raises(ValueError, match="X has 299 columns, but the model was fitted on 300"):
        expected.predict(X[:, 1:])


def test_a_frame_of_sparse_columns_is_a_matrix_with_names(expected):
    frame = pd.DataFrame.sparse.from_spmatrix(X, np.arange(190) + 7, names(X))
    result = select_k(frame, 3, **ELBOW)
    assert_same(result, expected)
    assert result.columns == tuple(frame.columns)
    assert result.labels.index.equals(frame.index)
    backwards = frame.iloc[:, ::-1]
    for rows in backwards, backwards.sparse.to_dense():
        pd.testing.assert_series_equal(result.predict(rows), result.labels)
    assert result.predict(frame.iloc[3]).tolist() == [expected.labels[3]]
    assert_same(select_k(backwards, 3, previous=result, **ELBOW), expected)
    with pytest.raises(ValueError, match='no column "a0"'):
        result.predict(frame.iloc[:, 1:])
    assert select_k(frame["a0"], 2, **ELBOW).columns == ("a0",)
    assert list(KSelect(3, **ELBOW).fit(frame).feature_names_in_) == names(X)

    gappy = frame.sparse.to_dense().replace(0, np.nan).astype(pd.SparseDtype(float))
    assert_same(result := select_k(gappy, 3, **ELBOW), expected)
    assert any("count as 0" in note for note in result.notes)


def test_sparse_columns_can_be_chosen():
    result = select_k(X, 3, exclude=range(100, 300), **ELBOW)
    assert_same(result, select_k(X[:, :100], 3, **ELBOW))
    for rows in X, X[:, :100], X.toarray():
        np.testing.assert_array_equal(result.predict(rows), result.labels)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csr_array.toarray])
def test_anndata_gives_its_components_or_else_x(kind, expected):
    cells = anndata.AnnData(kind(X), var=pd.DataFrame(index=names(X)))
    raw = select_k(cells, 3, **ELBOW)
    assert_same(raw, expected)
    assert raw.columns == tuple(names(X))
    assert raw.notes == ['Clustered X of the AnnData, since it has no obsm["X_pca"].']
    assert select_k(cells, 3, exclude="a0", **ELBOW).columns == raw.columns[1:]

    reduced = cells.copy()
    halves = np.arange(190) >= 100
    reduced.obsm["X_pca"] = np.random.default_rng(0).normal(size=(190, 5)) + 20 * halves[:, None]
    result = select_k(reduced)
    assert result.notes == ['Clustered obsm["X_pca"] of the AnnData, 5 components.']
    np.testing.assert_array_equal(result.labels, halves)
    np.testing.assert_array_equal(result.predict(reduced[::-1]), halves[::-1])
    np.testing.assert_array_equal(KSelect(2).fit(reduced).predict(reduced), halves)
    np.testing.assert_array_equal(select_k(reduced, previous=result).labels, halves)
    assert metrics.silhouette_score(reduced, halves) > 0.9
    np.testing.assert_array_equal(raw.predict(reduced[:, ::-1]), raw.labels)
    with pytest.raises(ValueError, match="which this AnnData lacks"):
        result.predict(cells)


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"metric": "cosine", "scale": True}])
@pytest.mark.parametrize("chunks", [((70, 0, 121), -1), (50, 120)])
def test_dask_chunks_give_the_answer_in_memory(chunks, options):
    rows = sparse.csr_matrix(sparse.vstack([X, 0 * X[:1]]))
    lazy = da.from_array(rows, chunks, asarray=False)
    options = {"criteria": ["silhouette"], "n_init": 2, **options}
    result, expected = select_k(lazy, 3, **options), select_k(rows, 3, **options)
    assert_same(result, expected)
    pd.testing.assert_frame_equal(result.table, expected.table)
    pd.testing.assert_frame_equal(result.profile(), expected.profile())
    assert result.notes == expected.notes
    np.testing.assert_array_equal(expected.predict(lazy).compute(), expected.labels)


def test_dask_chunks_go_to_the_gpu(gpu, expected):
    lazy = da.from_array(sparse.csr_matrix(X), (100, -1), asarray=False)
    result = select_k(lazy, 3, backend="cupy", criteria=["silhouette"], n_init=2)
    assert result.backend == "cupy"
    assert_same(result, expected)


def test_sparse_rows_go_to_a_cluster(expected):
    lazy = da.from_array(sparse.csr_matrix(X), (50, -1), asarray=False)
    with local_workers(2, 1) as client:
        for rows in X, lazy:
            assert_same(select_k(rows, 3, client=client, **ELBOW), expected)
            score = metrics.davies_bouldin_score(rows, TOPICS, client=client)
            assert score == pytest.approx(metrics.davies_bouldin_score(X.toarray(), TOPICS))
        np.testing.assert_array_equal(expected.predict(X, client=client), expected.labels)
