import csv

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpukselect.cli import main
from gpukselect.io.paths import check_outputs
from tests.io.samples import save

MESSY = ';x;code;name\n0;1,50;007;"a;b"\n;;;\n1;n/a;010;NA\n2;-2,5e1;011;"say ""hi"""\n'


def label(target, *paths, columns=()):
    options = ["--k", "1", "--labels", target, *(f"--columns={name}" for name in columns)]
    assert main(["select", *map(str, [*paths, *options])]) == 0
    return target


def test_csv_keeps_each_cell_and_leaves_missing_rows_unlabelled(tmp_path):
    out = label(tmp_path / "out.csv", save(tmp_path, MESSY), columns=["x"])
    assert out.read_text() == (
        ';x;code;name;cluster\n0;1,50;007;"a;b";0\n1;n/a;010;NA;\n2;-2,5e1;011;"say ""hi""";0\n'
    )


def test_parquet_has_numbers_only_where_nothing_is_lost(tmp_path):
    out = label(tmp_path / "out.parquet", save(tmp_path, MESSY), columns=["x"])
    assert pq.read_table(out).to_pydict() == {
        "unnamed 1": [0, 1, 2],
        "x": [1.5, None, -25],
        "code": ["007", "010", "011"],
        "name": ["a;b", "NA", 'say "hi"'],
        "cluster": [0, None, 0],
    }


def test_parquet_keeps_its_types_and_folder_columns(tmp_path):
    table = pa.table({"v": [[1.0, 2.0], [3.0, 4.0]], "cluster": ["a", "b"], "at": [{"x": 1}] * 2})
    (folder := tmp_path / "year=2024").mkdir()
    pq.write_table(table, path := folder / "in.parquet")
    out = pq.read_table(label(tmp_path / "out.parquet", path))
    assert out.select(range(3)).to_pydict() == table.to_pydict()
    assert out.select([3, 4]).to_pydict() == {"year": ["2024"] * 2, "cluster_2": [0, 0]}
    assert pd.read_csv(label(tmp_path / "out.tsv.gz", path), sep="\t")["v"][1] == "[3.0, 4.0]"


def test_several_files_are_stacked_by_name(tmp_path):
    first = save(tmp_path, "x,name\n1.5,a\n,b\n")
    pq.write_table(pa.table({"name": ["c"], "X": [2.5]}), second := tmp_path / "more.parquet")
    out = label(tmp_path / "out.csv", first, second)
    assert out.read_text() == "x,name,cluster\n1.5,a,0\n,b,\n2.5,c,0\n"


def test_text_does_not_become_a_formula(tmp_path, capsys):
    formulas = [
        "=1+1",
        "@SUM(A1)",
        "+A1+B1",
        "-2+cmd|' /c calc'!A0",
        "-2+3",
        "+1 (555) 010-0199",
        "-ve",
    ]
    plain = ["-", "+44 20 7946", "-1.5e-3", "-inf", "-$1,200.50", "a=b"]
    table = pa.table({"=name": formulas + plain, "x": -(np.arange(13.0) ** 0.5)})
    pq.write_table(table, path := tmp_path / "in.parquet")
    text = label(tmp_path / "out.csv", path).read_text()
    names = [row[0] for row in csv.reader(text.splitlines())]
    assert names == [f"'{cell}" for cell in ["=name", *formulas]] + plain
    assert "before 8 cells" in capsys.readouterr().err


def test_outputs_never_replace_an_input_or_each_other(tmp_path):
    source = save(tmp_path, "x\n1\n")
    (tmp_path / "link.csv").symlink_to(source)
    with pytest.raises(ValueError, match="it is an input"):
        check_outputs([tmp_path / "link.csv"], [source])
    with pytest.raises(ValueError, match="two outputs"):
        check_outputs([tmp_path / "a.csv", tmp_path / "a.csv"], [source])
