import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pytest

from tests.io.samples import WINE_VARIANTS, as_csv, grid, read, save, wine_values, with_rows


@pytest.mark.parametrize("variant", WINE_VARIANTS)
@pytest.mark.parametrize("batch_bytes", [2**25, 5000])
def test_ordinary_variants_give_the_same_numbers(tmp_path, monkeypatch, variant, batch_bytes):
    monkeypatch.setattr("gpukselect.io.delimited.BATCH_BYTES", batch_bytes)
    rows = read(save(tmp_path, WINE_VARIANTS[variant]()))
    np.testing.assert_array_equal(rows.values, wine_values())


@pytest.mark.parametrize(
    ("variant", "note"),
    [
        ("clean", "ID (identifier); grower (category)"),
        ("title", "on line 1."),
        ("units", "on line 2."),
        ("totals", "line 180: a summary"),
        ("footnote", "line 181: text with no numbers"),
        ("no header", "no column names"),
    ],
)
def test_whatever_is_passed_over_is_said(tmp_path, variant, note):
    assert note in " ".join(read(save(tmp_path, WINE_VARIANTS[variant]())).notes)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_compressed(tmp_path, suffix, module):
    path = tmp_path / f"data.tsv.{suffix}"
    path.write_bytes(module.compress(as_csv(grid(), "\t").encode()))
    np.testing.assert_array_equal(read(path).values, wine_values())
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match="Cannot read"):
        read(path)


def test_zipped(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", as_csv(grid()))
    np.testing.assert_array_equal(read(tmp_path / "data.zip").values, wine_values())


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("plain_rows", [0, 2000])
def test_the_encodings_of_excel_need_no_option(tmp_path, encoding, plain_rows):
    path = tmp_path / "data.csv"
    path.write_bytes(("x,name\n" + "1.5,Anna\n" * plain_rows + "2,Zoë\n3,A\n").encode(encoding))
    assert read(path, columns=["name"]).columns[-1] == "name=Zoë"
    with pytest.raises(ValueError, match="--encoding"):
        read(path, encoding="utf-8")
    assert read(path, encoding=encoding).values[-2:, 0].tolist() == [2, 3]


@pytest.mark.parametrize("cell", ["", "n/a", "NA", "NaN", " - ", "?", "#DIV/0!"])
def test_a_missing_value_costs_neither_its_row_nor_its_column(tmp_path, cell):
    rows = grid()
    rows[150][1] = cell
    found = read(save(tmp_path, as_csv(rows)))
    expected = wine_values().copy()
    expected[149, 0] = np.nan
    np.testing.assert_array_equal(found.values, expected)


@pytest.mark.parametrize("cell", ["about 13", "13,2", "inf", "13%", "1.2.3"])
@pytest.mark.parametrize("grower", ["Anna", "two\nlines"])
def test_an_unreadable_cell_is_named_by_line_and_column(tmp_path, cell, grower):
    rows = with_rows(0, ["Title"], [])
    rows[10][-1], rows[150][1] = grower, cell
    rows.insert(20, [])
    line = 152 + grower.count("\n")
    path = save(tmp_path, as_csv(rows))
    with pytest.raises(ValueError, match=f'line {line}, column "alcohol"'):
        read(path)
    assert read(path, exclude=["alcohol"]).values.shape == (178, 12)


def test_an_ambiguous_mark_is_not_guessed(tmp_path):
    path = save(tmp_path, "a;b\n980;7\n1.234;2\n")
    with pytest.raises(ValueError, match=r'line 3, column "a": "1\.234".*--decimal'):
        read(path)
    assert read(path, decimal=",").values[1, 0] == 1234
    assert read(path, decimal=".").values[1, 0] == 1.234


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["(1,200.50)", "−3", "+4e2"], [-1200.5, -3, 400]),
        (["12,34,567", "1'000", ".5"], [1234567, 1000, 0.5]),
        (["12.5%", "0", "-3 %"], [0.125, 0, -0.03]),
        (["1.200,50 €", "3 €", "-0,5 €"], [1200.5, 3, -0.5]),
    ],
)
def test_spellings_of_numbers(tmp_path, cells, expected):
    path = save(tmp_path, as_csv([["name", "x"], *(["a", cell] for cell in cells)]))
    assert read(path).values[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("text", "columns", "first"),
    [
        ("x\n1\n2\n9\n", ["x"], [1]),
        ("Title\n\nx\n1\n2\n9\n", ["x"], [1]),
        ("1.5\n2\n9\n", ["column 1"], [1.5]),
        ("0\n1.5\n2.5\n9.5\n", ["0"], [1.5]),
        ("x,y\n1,5\n2,3\n", ["x", "y"], [1, 5]),
        ("1,2\n5,8\n7,3\n", ["column 1", "column 2"], [1, 2]),
        ("1,5;2,25\n3,5;1,75\n", ["column 1", "column 2"], [1.5, 2.25]),
        (" 1.0   2.5\n10.0   3.5\n", ["column 1", "column 2"], [1, 2.5]),
        ("land,2019,2020\nA,5,6.5\nB,7,1\n", ["2019", "2020"], [5, 6.5]),
        ("land,1990,2000\nA,5,6.5\nB,7,1\n", ["1990", "2000"], [5, 6.5]),
        ("name,x\nC 0,766\nC 1,123\n", ["x"], [766]),
        ("day,x\n1 Jan 2024,1\n2 Jan 2024,5\n", ["x"], [1]),
        ("sep=,\n# Source: a\nx\n1\n5\n9\n", ["x"], [1]),
        ("x,x\n1,5\n2,3\n", ["x", "x (2)"], [1, 5]),
        ("x,y,z\n1,,\n2,3,4\n5,7,1\n8,1,3\n", ["x", "y", "z"], [1, np.nan, np.nan]),
    ],
)
def test_headers(tmp_path, text, columns, first):
    rows = read(save(tmp_path, text))
    assert rows.columns == columns
    np.testing.assert_array_equal(rows.values[0], first)


def test_the_user_settles_the_header_and_separator(tmp_path):
    path = save(tmp_path, "0,1,2\n7,3,5\n4,1,9\n2,2,2\n")
    assert len(read(path, header=0).values) == 4
    assert read(path, header=2).columns == ["7", "3", "5"]
    path = save(tmp_path, "x\n1,5\n2,25\n")
    assert read(path, separator=";").values[:, 0].tolist() == [1.5, 2.25]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        ("name,town\nAnna,Rome\nBo,Oslo\n", "no numeric column"),
        ("name\nRoom 1\nRoom 2\nRoom 7\n", "no numeric column"),
        ("x\nabout 3\n1\n5\n9\n", 'line 2, column "x"'),
        ("x\n1,5\n2,25\n", "line 2: .* is 2, not 1"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3: .* is 3, not 2"),
        ("x,y,z\n1,2,3\n3,4,5\n6,7", "line 4: .* is 2, not 3"),
        ('x,name\n1,a\n2,"b\n3,c\n4,d\n', "quotes on line 3"),
        ("x,y\n1,2\n3,5\n\nCosts\nrent,pay\n7,8\n9,4\n", "line 6: a second table .*rent, pay"),
        ('x,name\n1,"a\n2,b\n3,c\n4,d"\n5,e\n', "quotes on line 2"),
        ("x,y\n1,2\n3,5\ny,x\n7,8\n9,4\n", "line 4: a second table"),
    ],
)
def test_broken_files_name_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(save(tmp_path, text))


@pytest.mark.parametrize("last", ["Max", "Total Recall", "Average"])
def test_a_name_is_not_taken_for_a_summary(tmp_path, last):
    rows = grid()
    rows[5][-1], rows[-1][-1] = "Average", last
    assert len(read(save(tmp_path, as_csv(rows))).values) == 178


@pytest.mark.parametrize(
    "between", ["x,y", "X, Y", "\nPage 2\nx,y\ncm,kg", "error,error", "checked,"]
)
def test_words_between_rows_are_not_a_second_table(tmp_path, between):
    path = save(tmp_path, f"x,y\n1,2\n3,5\n2,6\n{between}\n7,8\n9,4\n6,1\nsource,survey\n")
    assert read(path).values[:, 0].tolist() == [1, 3, 2, 7, 9, 6]


def test_the_separator_is_found_behind_hundreds_of_text_columns(tmp_path):
    rows = [[f"q{at}" for at in range(301)], *(["yes"] * 300 + [x] for x in ("1.5", "4.5", "2.5"))]
    assert read(save(tmp_path, as_csv(rows, ";")), decimal=".").values[:, 0].tolist() == [
        1.5,
        4.5,
        2.5,
    ]


def test_years_with_a_gap_are_column_names(tmp_path):
    counts = np.random.default_rng(0).integers(5000, size=(40, 6))
    lines = [[1990, 1991, 1992, 1994, 1995, 1996], *counts.tolist()]
    text = "\n".join(",".join(map(str, line)) for line in lines)
    np.testing.assert_array_equal(read(save(tmp_path, text)).values, counts)
