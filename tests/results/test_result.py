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

from .samples import NAMES, QUICK, customers, groups, with_every_score


def test_print_gives_the_answer_then_the_table(result):
    shown = replace(result, alternatives=[2, 5], notes=["Mind this."], fallback="No driver.")
    lines = shown.summary().splitlines()
    assert lines[:6] == [
        f"Best k: 3 ({result.confidence} confidence)",
        result.reason,
        "Also worth a look: k = 2, 5.",
        "Note: Mind this.",
        "Data: 180 rows, 3 columns, standardised. Ran on the CPU. No driver.",
        "",
    ]
    name, traits = result.describe().loc[1, ["name", "traits"]]
    assert lines[8:10] == [f"Cluster 1 (33%, stability 1.00): {name}", f"  {traits}"]
    text = str(shown)
    assert text.split()[: len(shown.summary().split())] == shown.summary().split()
    best = next(line for line in text.splitlines() if line.startswith(">")).split()
    assert best[1] == "3"
    assert best[-1] == f"{result.table.silhouette[3]:.3f}*"


def test_the_summary_says_how_a_table_was_prepared():
    found = select_k(customers(), 3, criteria=QUICK)
    assert "blanks filled in income" in found.preparation_summary
    assert found.preparation_summary in found.summary().splitlines()


def test_a_refit_is_described_under_the_numbers_that_it_kept(refitted):
    assert refitted.describe().index.tolist() == refitted.to_dict()["clusters"] == [0, 2]
    assert refitted.examples(n=1).cluster.tolist() == [0, 2]
    assert "Cluster 2 (25%" in refitted.summary()
    assert "Cluster 1 vanished: it has no rows." in refitted.summary()


def test_changes_say_who_moved_and_what_grew_split_or_vanished(result):
    flows = [[50, 0, 0, 40], [0, 20, 2, 0], [0, 0, 40, 0], [3, 25, 0, 0]]
    moved = replace(
        result,
        changes=pd.DataFrame(flows, [0, 1, 2, 3], [0, 1, 2, 4]),
        earlier_sizes=[90, 22, 40, 28],
    )
    values = json.loads(json.dumps(moved.to_dict()["changes"]))
    assert values.pop("summary") == (
        "The earlier model gives 61% of the rows the same cluster, and 70 rows moved: 40 of them "
        "from cluster 0 to 4. Cluster 0 split: 44% of its rows are in the new cluster 4. "
        "Cluster 3 vanished: 89% of its rows are now in cluster 1. "
        "Grew: cluster 1 (22 to 45), cluster 2 (40 to 42)."
    )
    assert moved.to_dict()["changes"]["summary"] in moved.summary()
    assert values == {
        **{"earlier": [0, 1, 2, 3], "new": [0, 1, 2, 4], "rows": flows, "moved": 70},
        **{"grew": [1, 2], "shrank": [0], "split": [0], "appeared": [4], "vanished": [3]},
    }


def test_outliers_are_counted_apart_from_groups():
    X = np.vstack([groups(), [[900, 900, 900]]])
    plain = replace(select_k(X, 4, criteria=QUICK), outlier_clusters=[3])
    assert "3 groups and 1 outlying row." in plain.summary()
    weighted = select_k(X, 4, criteria=QUICK, sample_weight=np.full(len(X), 2.5))
    assert "3 groups and 1 cluster of outlying" in replace(weighted, outlier_clusters=[3]).summary()


def test_a_long_table_prints_the_rows_that_matter():
    found = select_k(groups(), range(1, 61), criteria=QUICK, n_init=1)
    text = str(replace(found, best_k=40, alternatives=[]))
    assert len(text.splitlines()) < 90
    assert "describe() has the other 28." in text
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
    assert values["descriptions"] == result.describe().reset_index().to_dict("records")
    assert [row["column"] for row in values["preparation"]] == NAMES
    assert (values["clusters"], values["changes"]) == ([0, 1, 2], None)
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
