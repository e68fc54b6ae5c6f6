import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import gpukselect
from tests.io.samples import WINE_VARIANTS, save, wine

QUICK = "--k 2:4 --criteria elbow"


@pytest.mark.parametrize(
    "variant",
    ["clean", "decimal commas", "byte-order mark", "title", "blank rows", "pandas index", "totals"],
)
def test_wine_gives_three_with_no_options(run, tmp_path, variant):
    save(tmp_path, WINE_VARIANTS[variant]())
    status, out, err = run("select data.csv --json")
    assert (status, json.loads(out)["best_k"]) == (0, 3)
    assert "178 rows and 13 columns" in err


def test_flags_give_what_the_function_gives(run):
    frame = load_iris(as_frame=True).data
    weights = np.arange(150) % 3 + 1.0
    frame.assign(n=weights).to_csv("iris.csv", index=False)
    out = run(
        "select iris.csv --k 2:6:2,7 --criteria elbow,Silhouette --metric cosine --scale true "
        "--silhouette-sample 60 --n-init 2 --random-state 5 --backend numpy --n-jobs 1 "
        "--weights n --progress true --json"
    ).out
    expected = gpukselect.select_k(
        frame,
        [2, 4, 6, 7],
        criteria=["elbow", "silhouette"],
        metric="cosine",
        scale=True,
        silhouette_sample=60,
        n_init=2,
        random_state=5,
        sample_weight=weights,
    )
    assert json.loads(out) | {"preparation": None} == expected.to_dict() | {"preparation": None}


def test_standard_input_with_a_missing_value(run, monkeypatch):
    text = b"x,[red]y\n0,0\n0,1\nn/a,3\n1,1\n50,50\n50,51\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text)))
    status, _, err = run("select - --k 2 --labels out.csv")
    assert status == 0
    assert "[red]y" in err
    assert "Using 6 rows" in err
    assert Path("out.csv").read_text() == (
        "x,[red]y,cluster\n0,0,0\n0,1,0\nn/a,3,0\n1,1,0\n50,50,1\n50,51,1\n"
    )


def test_every_output_and_predict(run):
    outputs = "--labels a.csv --plot a.PNG --report a.html --save a.model"
    assert run(f"select wine.csv {QUICK} {outputs}").status == 0
    assert Path("a.PNG").read_bytes().startswith(b"\x89PNG")
    assert "flavanoids" in Path("a.html").read_text("utf-8")
    labels = pd.read_csv("a.csv")["cluster"]
    assert labels.nunique() == gpukselect.load("a.model").best_k

    assert run("predict a.model wine.csv").out == Path("a.csv").read_text("utf-8")
    wine().iloc[170:171, ::-1].rename(columns=str.upper).to_csv("one.csv", sep=";", decimal=",")
    assert run("predict a.model one.csv --labels b.parquet").status == 0
    assert pd.read_parquet("b.parquet")["cluster"].tolist() == [labels[170]]
    assert (
        pd.read_csv(io.StringIO(run("predict a.model wine.csv -k 4 --n-jobs 1").out))[
            "cluster"
        ].max()
        == 3
    )

    wine().drop(columns="ash").to_csv("less.csv")
    assert 'no column "ash"' in run("predict a.model less.csv").err
    assert "it is an input" in run("predict a.csv wine.csv --labels a.csv").err


@pytest.mark.parametrize("name", ["rows.npy", "rows.parquet"])
def test_arrays_and_embeddings_predict_their_own_labels(run, name):
    values = load_iris().data.astype(np.float32)
    np.save("rows.npy", values)
    pd.DataFrame({"text": "a", "vector": list(values)}).to_parquet("rows.parquet")
    assert run(f"select {name} {QUICK} --save m --labels a.parquet").status == 0
    assert run(f"predict m {name} --labels b.parquet").status == 0
    pd.testing.assert_frame_equal(pd.read_parquet("a.parquet"), pd.read_parquet("b.parquet"))


def test_the_demo_finds_the_three_varieties(run):
    status, out, _ = run("demo")
    assert status == 0
    assert re.search(r"Best k: 3\b", out)
    assert int(re.search(r"(\d+) of the 178", out)[1]) >= 165


def test_the_documented_examples_run(run):
    page = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text("utf-8")
    examples = re.findall(r"^gpukselect (.* wine\.csv.*)$", page, re.MULTILINE)
    assert len(examples) >= 4
    assert [run(example).status for example in examples] == [0] * len(examples)
    options = set(re.findall(r"--[a-z][a-z-]*", page))
    assert options <= set(
        re.findall(r"--[a-z][a-z-]*", run("select --help").out + run("predict --help").out)
    )
