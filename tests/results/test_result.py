import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpukselect import select_k
from gpukselect.result.summary import numerals

from .samples import NAMES, QUICK, groups, with_every_score


def test_print_gives_the_answer_then_the_table(result):
    shown = replace(result, alternatives=[2, 5], notes=["Mind this."], fallback="No driver.")
    lines = shown.summary().splitlines()
    assert lines == [
        f"Best k: 3 ({result.confidence} confidence)",
        result.reason,
        "Also worth a look: k = 2, 5.",
        "Note: Mind this.",
        "Data: 180 rows, 3 columns, standardised. Back end: numpy. No driver.",
    ]
    text = str(shown)
    assert text.split()[: len(shown.summary().split())] == shown.summary().split()
    best = next(line for line in text.splitlines() if line.startswith(">")).split()
    assert best[1] == "3"
    assert best[-1] == f"{result.table.silhouette[3]:.3f}*"


def test_outliers_are_counted_apart_from_groups():
    X = np.vstack([groups(), [[900, 900, 900]]])
    plain = replace(select_k(X, 4, criteria=QUICK), outlier_clusters=[3])
    assert "3 groups and 1 outlying row." in plain.summary()
    weighted = select_k(X, 4, criteria=QUICK, sample_weight=np.full(len(X), 2.5))
    assert "3 groups and 1 cluster of outlying" in replace(weighted, outlier_clusters=[3]).summary()


def test_a_long_table_prints_the_rows_that_matter():
    found = select_k(groups(), range(1, 61), criteria=QUICK, n_init=1)
    text = str(replace(found, best_k=40, alternatives=[]))
    assert len(text.splitlines()) < 40
    assert "> 40" in text
    assert "24 of 60 values of k shown" in text


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([np.nan, 0.68104, 0.55282], ["-", "0.681", "0.553"]),
        ([np.inf, 1210.09, 12345.6], ["inf", "1,210", "12,346"]),
        ([6e-18, 2e-18], ["6.000e-18", "2.000e-18"]),
        ([1.0012, 1.0034], ["1.0012", "1.0034"]),
        ([0.0, np.nan], ["0", "-"]),
    ],
)
def test_numerals(values, texts):
    assert numerals(np.array(values)) == texts


def test_to_dict_is_strict_json(result):
    full = replace(with_every_score(result), best_k=np.int64(3))
    values = json.loads(json.dumps(full.to_dict(), allow_nan=False))
    assert values == full.to_dict()
    assert (values["best_k"], values["sizes"], values["columns"]) == (3, [90, 60, 30], NAMES)
    assert values["centers"] == result.centers.tolist()
    row = values["table"][2]
    assert (row["k"], row["inertia"], row["bic"]) == (3, result.table.inertia[3], None)
    assert "inf*" in str(full)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_profile_holds_the_true_means(metric, scale, weighted, backend):
    X = groups() * [1, 100, 0.01]
    weights = np.random.default_rng(1).random(180) * (np.arange(180) > 5) if weighted else None
    options = {"metric": metric, "scale": scale, "sample_weight": weights, "backend": backend}
    found = select_k(X, [2, 4], criteria=QUICK, n_init=1, **options)
    for k in 2, 4:
        members = (found.labels_for(k) == np.arange(k)[:, None]) * (weights if weighted else 1)
        profile = found.profile(k)
        assert list(profile) == ["size", "x0", "x1", "x2"]
        assert profile["size"].dtype.kind == ("f" if weighted else "i")
        np.testing.assert_allclose(profile["size"], members.sum(axis=1))
        np.testing.assert_allclose(profile.iloc[:, 1:], members @ X / members.sum(axis=1)[:, None])


def test_profile_does_not_rely_on_convergence():
    X = np.random.default_rng(0).random((300_000, 2))
    found = select_k(X, 7, criteria=QUICK, n_init=1)
    means = pd.DataFrame(X).groupby(found.labels).mean()
    np.testing.assert_allclose(found.profile().iloc[:, 1:], means, rtol=1e-9)


def test_profile_keeps_a_column_called_size(result):
    assert list(result.profile()) == ["cluster_size", *NAMES]


def test_predict_finds_columns_by_name(result, frame):
    shuffled = frame.assign(note="text")[["note", *NAMES[::-1]]]
    pd.testing.assert_series_equal(result.predict(shuffled), result.labels)
    assert result.predict(pa.table(shuffled), 5).to_pylist() == result.labels_for(5).tolist()
    with pytest.raises(ValueError, match=r'no column "size"'):
        result.predict(frame.drop(columns="size"))
    with pytest.raises(ValueError, match="X has 2 columns"):
        result.predict(np.ones((4, 2)))


@pytest.mark.parametrize("k", [9, 0, True, 2.5, "3", [3]])
def test_a_k_that_was_not_fitted_is_refused(result, k):
    for method in result.labels_for, result.centers_for, result.profile, result.plot_clusters:
        with pytest.raises(ValueError, match="was not fitted"):
            method(k)


def test_pickle(result):
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_dict() == result.to_dict()
    pd.testing.assert_series_equal(copy.labels_for(5), result.labels_for(5))


def test_imports_stay_light():
    script = """
import sys, gpukselect
print(sorted({"numpy", "numba", "pandas"} & set(sys.modules)))
str(gpukselect.select_k([[0.0], [1], [10], [11], [30], [31]], range(1, 4)))
print(sorted({"matplotlib", "sklearn", "jinja2"} & set(sys.modules)))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout.split() == ["[]", "[]"], run.stderr
