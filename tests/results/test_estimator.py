import pickle
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils import estimator_checks

from gpukselect import KSelect, estimator

from .samples import NAMES, QUICK, groups


def quick(**options):
    return KSelect(**{"k": [2, 3, 4], "criteria": QUICK, **options})


@pytest.mark.parametrize("model", [KSelect(), quick()], ids=["default", "elbow"])
def test_scikit_learn_checks(model):
    excused = {
        f"check_sample_weight_equivalence_on_{kind}_data": "KMeans fails it too"
        for kind in ("dense", "sparse")
    }
    outcomes = estimator_checks.check_estimator(model, expected_failed_checks=excused, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_scikit_learn_checks_of_names(check):
    check("KSelect", quick())


def test_in_a_pipeline(frame):
    steps = make_pipeline(StandardScaler(), KSelect(range(1, 7))).set_output(transform="pandas")
    labels = steps.fit_predict(frame)
    assert labels.value_counts().to_dict() == {0: 90, 1: 60, 2: 30}
    assert labels.index.equals(frame.index)
    distances = pickle.loads(pickle.dumps(steps)).transform(frame)
    assert list(distances) == ["kselect0", "kselect1", "kselect2"]
    assert distances.index.equals(frame.index)
    assert distances.to_numpy().argmin(axis=1).tolist() == labels.tolist()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_transform_and_score_are_in_the_clustered_space(metric, backend):
    X, weights = groups() * [1, 100, 0.01], np.arange(180.0)
    model = quick(scale=True, metric=metric, backend=backend).fit(X)
    rows, centers = map(StandardScaler().fit(X).transform, [X, model.cluster_centers_])
    expected = cdist(normalize(rows) if metric == "cosine" else rows, centers)
    np.testing.assert_allclose(model.transform(X), expected, atol=1e-9)
    assert model.score(X) == pytest.approx(-model.inertia_)
    squares = expected.min(axis=1) ** 2
    assert model.score(X, sample_weight=weights) == pytest.approx(-weights @ squares)


def test_bad_rows_are_named_by_every_method():
    model, X = quick().fit(groups()), groups()
    X[7, 1] = np.nan
    for method in model.predict, model.transform, model.score:
        with pytest.raises(ValueError, match="row 7, column 1"):
            method(X)


@pytest.mark.parametrize(
    ("table", "column"),
    [(pd.DataFrame, pd.Series), (pl.DataFrame, pl.Series), (pa.table, pa.Array)],
)
def test_tables_keep_their_names_and_kind(table, column):
    X = table(dict(zip(NAMES, groups().T, strict=True)))
    model = quick().fit(X)
    assert model.feature_names_in_.tolist() == list(model.result_.columns) == NAMES
    assert isinstance(model.labels_, column)
    assert isinstance(model.predict(X), column)
    assert model.transform(X).shape == (180, model.best_k_)


def test_device_arrays_stay_on_the_device(gpu):
    X = gpu(groups())
    model = quick().fit(X)
    assert model.result_.backend == "cupy"
    assert {type(model.labels_), type(model.predict(X)), type(model.transform(X))} == {type(X)}
    expected = cdist(groups(), model.cluster_centers_)
    np.testing.assert_allclose(model.transform(X).get(), expected, atol=1e-9)


def test_large_inputs_reach_select_k_untouched(result, tmp_path, monkeypatch):
    import dask.array
    import dask.dataframe

    np.save(tmp_path / "rows.npy", groups())
    lazy = dask.array.from_array(groups(), (50, 3)).map_blocks(pytest.fail, meta=np.empty((0, 3)))
    seen = []
    monkeypatch.setattr(estimator, "fit_and_choose", lambda X, *job, **_: seen.append(X) or result)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    for X in mapped, lazy, dask.dataframe.from_dask_array(lazy, NAMES):
        assert KSelect().fit(X).n_features_in_ == 3
        assert seen[-1] is X


def test_dask_results_are_lazy(frame):
    import dask.dataframe

    X = dask.dataframe.from_pandas(frame, 3, sort=False)
    model = quick(scale=True).fit(X)
    assert model.feature_names_in_.tolist() == NAMES
    pd.testing.assert_series_equal(model.labels_.compute(), model.predict(frame))
    np.testing.assert_allclose(model.transform(X).compute(), model.transform(frame))
    assert model.score(X) == pytest.approx(-model.inertia_)


def test_files_are_fitted_where_they_lie(frame, tmp_path):
    frame.to_parquet(tmp_path / "rows.parquet")
    model = quick(scale=True).fit([tmp_path / "rows.parquet"])
    assert (model.n_features_in_, model.feature_names_in_.tolist()) == (3, NAMES)
    assert model.predict(tmp_path / "rows.parquet").tolist() == model.predict(frame).tolist()


def test_a_clone_shares_the_client_and_a_pickle_drops_it():
    client = threading.Lock()  # Like a client, it cannot be copied.
    model = quick(client=client, n_init=3)
    assert clone(model).get_params() == model.get_params()
    assert pickle.loads(pickle.dumps(model)).client is None
    assert model.client is client


def test_a_pickled_estimator_holds_none_of_the_rows():
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = KSelect(3).fit(X)
    row, saved = model.result_.preview.rows[0].tobytes(), pickle.dumps(model)
    assert (row in pickle.dumps(model.result_), row in saved) == (True, False)
    assert (pickle.loads(saved).result_.labels == model.predict(X)).all()


@pytest.mark.parametrize(("weight", "cause"), [(0, "zero for every row"), (-1, "not negative")])
def test_score_refuses_bad_weights(weight, cause):
    X = np.random.default_rng(0).normal(size=(50, 2))
    with pytest.raises(ValueError, match=cause):
        KSelect(3).fit(X).score(X, sample_weight=np.full(len(X), weight))
