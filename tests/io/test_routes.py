"""One table gives one result, whatever its format and whichever way it comes in."""

import json
import os
import sys
from functools import reduce
from itertools import pairwise
from operator import add
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
import xarray
from deltalake import write_deltalake
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from gpukselect import KSelect, load, select_k
from gpukselect.cli import select_command
from gpukselect.data.batch import Batch
from gpukselect.data.choice import Request
from gpukselect.data.table import Table

from ..cli.conftest import run  # noqa: F401
from ..examples import TRI
from ..scale.conftest import tiny_blocks  # noqa: F401

FRAME = pd.DataFrame(TRI, columns=["x", "y"])
QUICK = {"k": [2, 3], "criteria": ["elbow"], "n_init": 2}
COLUMNS = {
    "id": lambda rng, n: rng.permutation(n) + 1000,
    "age": lambda rng, n: rng.integers(18, 80, n),
    "spend": lambda rng, n: rng.lognormal(5, 1.5, n).round(2),
    "gappy": lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n).round(3)),
    "member": lambda rng, n: rng.random(n) < 0.3,
    "town": lambda rng, n: rng.choice(["Oslo", "Besançon", 'a "b", c'], n),
    "price": lambda rng, n: [f"${value:,}" for value in rng.integers(500, 900, n) * 3],
    "rate": lambda rng, n: [f"{value}%" for value in rng.integers(0, 100, n)],
    "version": lambda rng, n: np.full(n, 2.5),
}
WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "a.txt": lambda frame, path: frame.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "000000_0": lambda frame, path: frame.to_parquet(path, row_group_size=25),
    "a.feather": lambda frame, path: frame.to_feather(path),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "a.json": lambda frame, path: frame.to_json(path, orient="records"),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


@settings(
    max_examples=8,
    deadline=None,
    derandomize=True,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.sets(st.sampled_from(list(COLUMNS)), min_size=2), st.integers(60, 120), st.booleans())
def test_one_table_gives_one_result_by_every_route(run, monkeypatch, names, rows, streamed):  # noqa: F811
    rng = np.random.default_rng(rows)
    columns = {name: make(rng, rows) for name, make in COLUMNS.items() if name in names}
    frame = pd.DataFrame(columns).assign(x=TRI[: 2 * rows : 2, 0].round(4))
    expected = select_k(frame, **QUICK)
    routes = [pl.from_pandas(frame), pa.table(frame), dd.from_pandas(frame, 3), *WRITERS]
    with monkeypatch.context() as patched:
        if streamed:
            patched.setattr("gpukselect.partitions.stored.LOADED_BYTES", 0)
            patched.setattr("gpukselect.io.delimited.BATCH_BYTES", 900)
        for name, write in WRITERS.items():
            write(frame, name)
        for X in routes:
            result = select_k(X, **QUICK)
            assert_frame_equal(result.preparation, expected.preparation)
            assert_allclose(result.table, expected.table, 1e-6)
            assert_array_equal(result.labels, expected.labels)
            assert_array_equal(expected.predict(X), expected.labels)
        ran = run("select a.csv --k 2,3 --criteria elbow --n-init 2 --json --labels out.csv")
    assert json.loads(ran.out)["columns"] == list(expected.columns)
    assert_array_equal(pd.read_csv("out.csv").cluster, expected.labels)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_partition_describes_and_is_not_clustered(run, request, streamed):  # noqa: F811
    FRAME.assign(store=np.repeat([101, 102, 340], 100)).to_parquet("rows", partition_cols=["store"])
    if streamed:
        request.getfixturevalue("tiny_blocks")
    for X in (
        "rows",
        pd.read_parquet("rows"),
        dd.read_parquet("rows"),
        ds.dataset("rows", partitioning="hive"),
    ):
        assert select_k(X, 3).preparation.use.tolist() == ["clustered", "clustered", "described"]
    assert json.loads(run("select rows --k 3 --json").out)["columns"] == ["x", "y"]


def test_an_index_is_not_clustered_and_lists_and_tensors_are(tmp_path):
    indexed = FRAME.set_axis(pd.Index(np.arange(300) % 7 * 1.5, name="lot"))
    indexed.to_parquet(tmp_path / "a.parquet")
    for X in tmp_path / "a.parquet", pa.Table.from_pandas(indexed):
        assert select_k(X, **QUICK).columns == ("x", "y")
    tensors = pa.table({"v": pa.FixedShapeTensorArray.from_numpy_ndarray(TRI)})
    lists = pd.DataFrame({"v": list(TRI), "text": "a"})
    for X in tensors, lists, pl.DataFrame({"v": TRI}), pl.DataFrame({"v": TRI.tolist()}):
        assert_array_equal(select_k(X, **QUICK).labels, select_k(TRI, **QUICK).labels)


def test_a_delta_table_gives_its_current_rows(tmp_path, monkeypatch):
    write_deltalake(tmp_path / "lake", FRAME)
    write_deltalake(tmp_path / "lake", FRAME[::2].reset_index(drop=True), mode="overwrite")
    assert select_k(tmp_path / "lake", **QUICK).rows == 150
    with pytest.raises(ValueError, match="Delta Lake table lake"):
        select_k(tmp_path)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(ValueError, match=r"Delta Lake.*`delta` extra"):
        select_k(tmp_path / "lake")


def test_a_folder_names_the_files_that_it_skips_and_a_pattern_is_expanded(tmp_path):
    FRAME[:100].to_csv(tmp_path / "a.csv", index=False)
    FRAME[100:200].to_csv(tmp_path / "b.txt", index=False)
    FRAME[200:].to_parquet(tmp_path / "000000_0")
    result = select_k(tmp_path, **QUICK)
    assert result.rows == 200
    assert any("b.txt" in note for note in result.notes)
    assert select_k(str(tmp_path / "*"), **QUICK).rows == 300


def test_no_column_is_dropped_for_a_word_in_its_name():
    rng = np.random.default_rng(0)
    names = ["Sales to date", "Minutes on phone", "Price index", "id", "zip", "Paid on", "cluster"]
    frame = pd.DataFrame(rng.normal(300, 30, (200, 7)).round(), columns=names)
    frame["Sales to date"] = rng.normal(50_000, 9000, 200).round()
    frame["month"], frame["half hour"] = np.arange(200) % 12 + 1, np.arange(200) % 48
    frame["price"], frame["pay"] = rng.integers(1e6, 5e6, 200), np.sort(rng.integers(2e4, 9e6, 200))
    frame["population"] = np.sort(rng.normal(5e6, 1e6, 200).round())
    assert select_k(frame, **QUICK).columns == tuple(frame)


def test_identifiers_are_known_by_their_values():
    rng = np.random.default_rng(0)
    codes = {
        "a": rng.permutation(300),
        "b": rng.integers(10**9, 10**10, 300),
        "CustomerNumber": rng.choice(900_000, 300, replace=False) + 10**5,
        "c": np.r_[rng.permutation(299), 7],
        "customer_id": rng.integers(5000, 5060, 300),
        "StoreID": rng.choice([101, 102, 340], 300),
        "phone": rng.choice([212, 415], 300) * 10**7 + rng.integers(2e6, 1e7, 300),
        "order no": np.cumsum(rng.geometric(0.01, 300)),
        "d": np.arange(300) % 100,
    }
    found = select_k(FRAME.assign(**codes), **QUICK).preparation
    assert found.reason[list(codes)].tolist() == ["identifier"] * len(codes)


def test_columns_and_exclude():
    frame = FRAME.assign(z=TRI[::-1, 0], plan=["a", "b", "c"] * 100)
    assert select_k(frame, exclude="Z", **QUICK).preparation.use["z"] == "ignored"
    named = select_k(frame, columns=["y", "plan"], **QUICK)
    assert named.columns == ("y", "plan=a", "plan=b", "plan=c")
    assert named.preparation.use["z"] == "described"
    wide = np.c_[TRI, TRI]
    by_place = select_k(wide, columns=[0, 1], **QUICK)
    assert_array_equal(by_place.predict(wide), select_k(TRI, **QUICK).labels)
    with pytest.raises(ValueError, match='Did you mean "plan"'):
        select_k(frame, columns=["plans"])


@pytest.mark.parametrize("last", ["Min", "Total", "Average"])
def test_a_row_is_a_total_only_by_arithmetic(last):
    frame = FRAME.add(20).assign(name=[f"p{at}" for at in range(299)] + [last])
    assert select_k(frame, **QUICK).rows == 300
    statistic = {"Min": "min", "Total": "sum", "Average": "mean"}[last]
    frame.loc[299, ["x", "y"]] = frame.loc[:298, ["x", "y"]].agg(statistic).round(2)
    result = select_k(frame, **QUICK)
    assert (result.rows, result.labels[299], result.sizes_for(3).sum()) == (299, -1, 299)
    assert "row 299" in result.notes[-1]


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    st.sets(st.integers(1, 29), max_size=4),
    st.lists(st.sampled_from(["sum", "mean", "min", "max", "count"]), max_size=4, unique=True),
    st.booleans(),
    st.sets(st.integers(1, 310), max_size=5),
)
def test_totals_are_found_wherever_the_table_is_cut(sections, foot, footnote, cuts):
    data = FRAME.add(20).round(2).assign(name=[f"p{at}" for at in range(300)])
    parts = []
    for first, last in pairwise([0, *sorted(10 * at for at in sections), 300]):
        parts.append(data[first:last])
        if sections:
            parts.append(parts[-1][["x", "y"]].agg(["sum"]).assign(name="Region total"))
    parts += [data[["x", "y"]].agg([own]).round(2).assign(name=own.title()) for own in foot]
    parts += [pd.DataFrame({"x": "Exported", "y": "today"}, ["note"])] * footnote
    frame = pd.concat(parts).astype(object).map(str, na_action="ignore")
    expected = [at for at, label in enumerate(frame.index) if isinstance(label, str)]
    edges = sorted({0, *(min(at, len(frame)) for at in cuts), len(frame)})

    def batches(function):
        found = [function(Batch.of(frame[a:b], first=a), a) for a, b in pairwise(edges)]
        return reduce(add, found)

    table = Table.read(batches, Request())
    assert table.selection.skipped.tolist() == expected
    assert_array_equal(table.extremes, data[["x", "y"]].agg(["min", "max"]))


def test_a_subtotal_is_found_below_a_long_section():
    part = pd.DataFrame(np.tile(TRI + 20, (300, 1)), columns=["x", "y"])
    subtotal = part.agg(["sum"]).assign(name="Region total")
    frame = pd.concat([part.assign(name="a"), subtotal] * 2, ignore_index=True)
    table = Table.read(lambda function: function(Batch.of(frame), 0), Request())
    assert table.selection.skipped.tolist() == [90_000, 180_001]


@pytest.mark.parametrize("label", ["median", "std"])
def test_each_file_may_end_in_its_own_summaries(tmp_path, label):
    for at, part in enumerate([FRAME[:100].add(20), FRAME[100:][["y", "x"]].add(20)]):
        foot = part.agg(["sum", label]).round(2).rename_axis("name").reset_index()
        pd.concat([part.assign(name="a"), foot]).to_csv(tmp_path / f"{at}.csv", index=False)
    labels = select_k(tmp_path, **QUICK).labels
    assert np.flatnonzero(labels < 0).tolist() == [100, 101, 302, 303]


def test_a_folder_s_name_hides_no_other_column(tmp_path):
    (folder := tmp_path / "day=1").mkdir()
    FRAME.to_parquet(folder / "rows.parquet")
    assert KSelect(3).fit(folder / "rows.parquet").result_.columns == ("x", "y")


def test_predict_guesses_nothing_away(run):  # noqa: F811
    select_k(FRAME, 3).save("model")
    Path("a.csv").write_text("name,x,y\nAnn,0,1\nBo,9,2\nCy,,\nMin,0,1\n")
    ran = run("predict model a.csv")
    labels = [line.rpartition(",")[2] for line in ran.out.splitlines()[1:]]
    assert (labels[2], labels[3], "line 4" in ran.err) == ("", labels[0], True)
    Path("a.csv").write_text("name,x,y\nAnn,tbd,25k\nBo,9,2\nCy,3,4\nDi,0,1\n")
    ran = run("predict model a.csv")
    assert (ran.status, ran.out) == (1, "")
    assert 'line 2, column "x": "tbd"' in ran.err


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("change", [lambda frame: frame[::-1], lambda f: pd.concat([f, f[:1]])])
def test_labels_are_not_written_beside_other_rows(run, monkeypatch, request, change, streamed):  # noqa: F811
    def fit_then_change(*arguments, **options):
        result = select_k(*arguments, **options)
        before = Path("a.csv").stat()
        change(FRAME).to_csv("b.csv", index=False)
        os.utime("b.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
        Path("b.csv").replace("a.csv")
        return result

    if streamed:
        request.getfixturevalue("tiny_blocks")
    FRAME.to_csv("a.csv", index=False)
    monkeypatch.setattr(select_command, "select_k", fit_then_change)
    ran = run("select a.csv --k 3 --labels out.csv")
    assert (ran.status, "a.csv has changed" in ran.err, Path("out.csv").exists()) == (
        1,
        True,
        False,
    )


def test_a_mapped_file_that_is_rewritten_gives_no_labels(tmp_path):
    np.save(tmp_path / "a.npy", TRI)
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r+")
    result = select_k(mapped, **QUICK)
    mapped[:] = TRI[::-1]
    with pytest.raises(ValueError, match="has changed"):
        _ = result.labels


def test_a_hidden_sheet_is_not_read(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        FRAME[:50].to_excel(book, sheet_name="Shown", index=False)
        FRAME.to_excel(book, sheet_name="Lookup", index=False)
        book.sheets["Lookup"].sheet_state = "hidden"
    assert select_k(tmp_path / "a.xlsx", **QUICK).rows == 50


def test_other_kinds_of_table():
    expected = select_k(FRAME, **QUICK)
    for X in FRAME.astype({"x": pd.SparseDtype(float, 0)}), pl.from_pandas(FRAME).lazy():
        assert_array_equal(select_k(X, **QUICK).labels, expected.labels)
    assert_array_equal(
        select_k(xarray.DataArray(TRI), **QUICK).labels, select_k(TRI, **QUICK).labels
    )
    assert select_k(FRAME.x, **QUICK).columns == ("x",)
    assert expected.predict(FRAME.assign(name="a").iloc[250]).to_dict() == {
        250: expected.labels[250]
    }


def test_format_1_reads_percentages_as_it_did(run):  # noqa: F811
    model = Path(__file__).parents[1] / "results" / "format-1.model"
    Path("a.csv").write_text("metres,grams\n30%,1000\n12%,5000\n,1500\n")
    assert [line[-1] for line in run(f"predict {model} a.csv").out.splitlines()[1:]] == list("21,")
    load(model).save("again")
    assert run("predict again a.csv").out == run(f"predict {model} a.csv").out


def test_an_empty_row_keeps_its_place_and_costs_no_column(tmp_path):
    frame = FRAME.reindex([*range(8), -1, *range(8, 300), *range(-900, -1)]).reset_index(drop=True)
    frame.to_csv(tmp_path / "a.csv", index=False)
    result = select_k(tmp_path / "a.csv", **QUICK)
    assert_array_equal(result.labels, select_k(frame, **QUICK).labels)
    assert (result.rows, result.labels[8]) == (300, -1)


@pytest.mark.parametrize("name", ["Total Care", "Average"])
def test_an_ordinary_row_is_no_summary_by_chance(name):
    rng = np.random.default_rng(0)
    flags = {f"flag{at}": np.arange(2000) % 100 == at for at in range(6)}
    frame = pd.DataFrame({"plan": name, "year": 2026, "age": rng.integers(20, 40, 2000), **flags})
    frame.loc[1990:, "age"] = 20
    assert select_k(frame, **QUICK).rows == 2000


def test_a_total_may_mix_sums_and_means():
    frame = FRAME.add(20).assign(z=TRI[::-1, 0] + 9, name="a")
    frame.loc[300] = [frame.x.mean(), frame.y.sum(), frame.z.mean().round(1), "Total"]
    assert select_k(frame, **QUICK).rows == 300


def test_names_that_look_like_something_else(tmp_path):
    (tmp_path / "x=3").mkdir()
    FRAME.rename(columns={"y": "ARROW1"}).iloc[:, ::-1].to_csv(tmp_path / "x=3" / "a", index=False)
    assert select_k(tmp_path / "x=3" / "a", **QUICK).columns == ("ARROW1", "x")


@pytest.mark.parametrize("streamed", [False, True])
def test_json_records_may_lack_keys_and_mix_types(tmp_path, request, streamed):
    records = [{"x": x, "y": y if at % 90 else "n/a"} for at, (x, y) in enumerate(TRI)]
    records = [{"x": own["x"]} if not 60 < at < 240 else own for at, own in enumerate(records)]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    if streamed:
        request.getfixturevalue("tiny_blocks")
    assert select_k(tmp_path / "a.jsonl", **QUICK).preparation.filled.tolist() == [0, 123]


def test_levels_that_are_mostly_numbers_are_a_category():
    frame = FRAME.assign(rooms=["1", "2", "3", "4", "5+"] * 60)
    assert select_k(frame, **QUICK).preparation.use["rooms"] == "described"
