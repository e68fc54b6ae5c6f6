"""`select_k` and its result, on sparse rows."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import StandardScaler, normalize

from gpukselect import KSelect, load, select_k

from .matrices import ELBOW, counts, documents, names

X, TOPICS = documents()


@pytest.fixture(scope="module")
def fitted():
    return select_k(pd.DataFrame.sparse.from_spmatrix(X, columns=names(X)), metric="cosine")


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_table_and_labels_are_those_of_the_dense_copy(backend, metric, scale):
    rows, options = counts()[0], {"metric": metric, "scale": scale}
    criteria, dense = ["silhouette", "bic", "davies_bouldin"], rows.toarray()
    result = select_k(rows, [2, 3], criteria=criteria, n_init=2, backend=backend, **options)
    scaler = StandardScaler(with_mean=scale, with_std=scale).fit(dense)
    working = normalize(scaler.transform(dense)) if metric == "cosine" else scaler.transform(dense)
    distances = cdist(working, scaler.transform(result.centers))
    np.testing.assert_array_equal(result.labels, distances.argmin(axis=1))
    assert adjusted_rand_score(result.labels, TOPICS) == 1
    scores = result.table.loc[3]
    assert scores.inertia == pytest.approx((distances.min(axis=1) ** 2).sum())
    assert scores.silhouette == pytest.approx(silhouette_score(working, TOPICS, metric=metric))
    twin = select_k(dense, 3, criteria=criteria, **options)
    pd.testing.assert_series_equal(scores, twin.table.loc[3])
    profile = result.profile()
    pd.testing.assert_frame_equal(profile, twin.profile()[profile.columns])
    assert profile.shape[1] == 1 + dense.any(axis=0).sum()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("sizes", [(150, 100), (120, 80, 80, 60, 50, 40), (40,) * 12])
def test_clear_topics_give_the_k_of_the_dense_copy(sizes, metric):
    rows, topics = documents(sizes, 600, seed=1)
    result = select_k(rows, metric=metric)
    assert result.best_k == select_k(rows.toarray(), metric=metric).best_k == len(sizes)
    assert result.structure == "groups"
    assert adjusted_rand_score(result.labels, topics) > 0.99


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_one_topic_has_no_groups(metric):
    assert select_k(documents([600], 2000)[0], metric=metric).structure != "groups"


@pytest.mark.parametrize("options", [{}, {"metric": "cosine", "scale": True}])
def test_columns_that_the_search_leaves_out_still_count(backend, options, monkeypatch):
    rows = sparse.hstack([X, X[:, :60], X[:, :60]])
    expected = select_k(rows.toarray(), 3, **ELBOW, **options)
    monkeypatch.setattr("gpukselect.kmeans.truncated_svd.LEAST_COLUMNS", 350)
    result = select_k(rows, 3, backend=backend, **ELBOW, **options)
    np.testing.assert_allclose(result.centers, expected.centers, atol=1e-12)
    assert result.describe().stability.min() > 0.9


def test_sampled_rows_keep_a_rare_topic():
    rows, topics = documents((8000, 4000, 30), 400, 12)
    rows = sparse.hstack([rows, 6.0 * (topics == 2)[:, None]])
    result = select_k(rows, 3, criteria=["silhouette"], silhouette_sample=500)
    assert adjusted_rand_score(result.labels, topics) > 0.98
    assert result.sizes_for(3)[2] == pytest.approx(30, abs=3)
    np.testing.assert_array_equal(result.predict(rows), result.labels)


def test_an_empty_document_gets_a_label_and_has_no_effect(backend):
    options = {"metric": "cosine", "backend": backend, **ELBOW}
    padded = sparse.vstack([sparse.csr_array((2, X.shape[1])), 3 * X])
    result, plain = select_k(padded, 3, **options), select_k(X, 3, **options)
    assert result.labels.tolist() == [0, 0, *plain.labels]
    assert result.predict(padded, backend=backend).tolist() == result.labels.tolist()
    assert result.predict(padded.toarray()).tolist() == result.labels.tolist()
    np.testing.assert_allclose(result.centers, plain.centers, atol=1e-12)
    pd.testing.assert_frame_equal(result.table, plain.table)
    assert result.sizes_for(3).tolist() == [90, 60, 40]
    assert any(note.startswith("2 rows had only zeros") for note in result.notes)


def test_whole_weights_act_as_repeated_rows():
    weights = np.arange(len(TOPICS)) % 3
    repeated = select_k(X[np.arange(len(TOPICS)).repeat(weights)], 3)
    weighted = select_k(X, 3, sample_weight=weights)
    np.testing.assert_allclose(weighted.centers, repeated.centers, atol=1e-12)
    pd.testing.assert_frame_equal(weighted.table.iloc[:, :-1], repeated.table.iloc[:, :-1])


def test_copies_of_a_few_rows_leave_no_inertia():
    result = select_k(X[np.arange(60) % 4], range(2, 7), **ELBOW)
    assert (result.best_k, result.table.index[-1], result.table.inertia[4]) == (4, 4, 0)
    for rows in sparse.csr_array((9, 100)), X[np.zeros(20_000, int)]:
        assert select_k(rows, scale=True).best_k == 1


def test_hashed_columns_cost_nothing_unless_they_occur(tmp_path):
    wide = sparse.csr_array((X.data, X.indices * 4001, X.indptr), (X.shape[0], 2**21))
    select_k(X, 3, scale=True).save(tmp_path / "model")
    tracemalloc.start()
    result = select_k(wide, 3, scale=True)
    result.save(tmp_path / "model")
    labels, peak = result.predict(wide), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**21 * 8 * 2  # two dense rows
    assert (tmp_path / "model").stat().st_size < 200_000
    assert len(pickle.dumps(result)) < 10**6
    assert adjusted_rand_score(labels, TOPICS) == 1
    assert result.centers.shape == (3, 2**21)
    assert "2,097,152 columns" in result.summary()


@pytest.mark.parametrize("options", [{}, {"scale": True}, {"scale": True, "metric": "cosine"}])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_array.toarray])
def test_either_model_takes_either_kind_of_rows(kind, options, tmp_path):
    model = KSelect(3, **ELBOW, **options).fit(kind(X))
    new = documents(seed=1)[0].toarray()
    new[::9, -1] = 40  # in a column that the fit never saw
    scaler = StandardScaler(with_mean=bool(options), with_std=bool(options)).fit(X.toarray())
    working = normalize(scaler.transform(new)) if "metric" in options else scaler.transform(new)
    expected = cdist(working, scaler.transform(model.cluster_centers_))
    model.result_.save(tmp_path / "model")
    for rows in new, sparse.csc_array(new):
        np.testing.assert_allclose(model.transform(rows), expected)
        assert model.score(rows) == pytest.approx(-(expected.min(axis=1) ** 2).sum())
        assert load(tmp_path / "model").predict(rows).tolist() == expected.argmin(axis=1).tolist()
        assert "metric" in options or model.result_.unusual(rows)[::9].all()


def test_sparse_rows_get_the_logs_of_a_dense_model():
    rng = np.random.default_rng(0)
    rows = rng.lognormal(0, 2, (400, 3)) * [1, 100, 1] * (rng.random((400, 3)) < 0.7)
    result = select_k(rows, 3, scale="auto", **ELBOW)
    assert result.model.space.treatment
    np.testing.assert_array_equal(result.predict(sparse.csr_array(rows)), result.labels)
    with pytest.raises(ValueError, match="sparse rows cannot have"):
        select_k(sparse.csr_array(rows), previous=result)


@pytest.mark.parametrize("options", [{"scale": True}, {"metric": "cosine"}])
@pytest.mark.parametrize("dense", [(False, False), (True, False), (False, True)])
def test_clusters_keep_their_numbers_from_a_previous_fit(dense, options):
    earlier = select_k(X.toarray() if dense[0] else X, 3, **ELBOW, **options)
    rows = documents((40, 60, 90), seed=2)[0].tolil()
    rows[0, -1], rows[:, 100] = 0.1, 0
    result = select_k(rows.toarray() if dense[1] else rows, 3, previous=earlier, **ELBOW)
    assert result.metric == earlier.metric
    np.testing.assert_array_equal(result.labels, earlier.predict(rows))
    np.testing.assert_array_equal(result.changes, np.diag([40, 60, 90]))


def test_clusters_are_described_by_their_terms(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    for name, letter in zip(fitted.describe().name, "abc", strict=True):
        assert [term[0] for term in name.split(", ")] == [letter] * 3
    assert fitted.describe().stability.min() > 0.95
    loaded = load(tmp_path / "model")
    assert loaded.to_dict() == fitted.to_dict()
    assert loaded.describe(2).name.str.match(r"[abc]\d+, ").all()
    examples = fitted.examples(n=2)
    distances = cdist(X.toarray(), fitted.centers).min(axis=1)
    np.testing.assert_allclose(examples.distance, distances[examples.row])


def test_stop_words_do_not_name_a_cluster():
    stop = ["the", "of", "and", "for", "my", "this", "to", "is", "it", "on"]
    frame = pd.DataFrame.sparse.from_spmatrix(X, columns=stop + names(X)[10:])
    words = select_k(frame, 3, **ELBOW).describe().name[0].split(", ")
    assert len(words) == 3
    assert set(words) < set(names(X)[10:20])


def test_plots_show_the_dense_copy(fitted, tmp_path):
    from gpukselect.result.plots.plane import flatten
    from gpukselect.result.plots.plot_sample import plot_sample

    twin = select_k(X.toarray(), metric="cosine")
    own, other = (flatten(found, plot_sample(found, 3)) for found in (fitted, twin))
    np.testing.assert_allclose(np.abs(own.centers), np.abs(other.centers), atol=0.01)
    select_k(X[:1]).plot_clusters()
    fitted.report(tmp_path / "page.html")
    assert fitted.describe().name[0] in (tmp_path / "page.html").read_text(encoding="utf-8")
