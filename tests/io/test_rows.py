import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.io.samples import UNITS, read, save, wine, wine_values

VECTORS = np.random.default_rng(0).random((40, 5), np.float32)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_only_measurements_are_used(tmp_path, suffix):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, 30),
            "sorted": np.arange(30) ** 2,
            "zip": rng.choice([10115, 80331, 20095], 30),
            "shuffled": rng.permutation(30),
            "order no": rng.choice(10**6, 30, replace=False),
            "day": pd.date_range("2024-01-01", periods=30),
            "order_date": rng.integers(20240101, 20240129, 30),
            "member": rng.random(30) < 0.5,
            "version": 2.5,
            "rare": [1.0, 2.0] + [np.nan] * 28,
            "cluster": rng.integers(0, 3, 30),
        }
    )
    path = tmp_path / f"data.{suffix}"
    getattr(frame, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)
    rows = read(path)
    np.testing.assert_array_equal(rows.values, frame[["age", "sorted", "member"]].astype(float))
    assert all(name in rows.notes[0] for name in frame if name not in rows.columns)
    assert read(path, columns=["version,Order_No"]).columns == ["version", "order no"]


def test_named_columns_are_checked(tmp_path):
    wine().to_parquet(path := tmp_path / "wine.parquet")
    with pytest.raises(ValueError, match='Did you mean "alcohol"'):
        read(path, exclude=["alcohl"])
    assert read(path, columns=["ash", "grower"]).columns[:2] == ["ash", "grower=Müller"]


def test_weights(tmp_path):
    rows = read(save(tmp_path, "x,n\n1.5,2\n2.5,\n,1\n4.5,0\n"), weights="N")
    assert (rows.values.tolist(), rows.weights.tolist()) == ([[1.5], [4.5]], [2, 0, 0, 0])
    with pytest.raises(ValueError, match='line 3, column "n"'):
        read(save(tmp_path, "x,n\n1.5,2\n2.5,-1\n"), weights="n")


def test_blanks_across_row_groups(tmp_path):
    values = np.random.default_rng(0).random((1000, 3), np.float32)
    values[::7, 1] = np.nan
    table = pa.table(list(values.T), names=list("abc"))
    pq.write_table(table, path := tmp_path / "data.parquet", row_group_size=300)
    rows = read(path)
    assert rows.values.dtype == np.float32
    np.testing.assert_array_equal(rows.values, values)


def test_wide_integers_stay_exact(tmp_path):
    table = pa.table({"a": pa.array([2**30 + 1, 5], pa.int32()), "b": VECTORS[:2, 0]})
    pq.write_table(table, path := tmp_path / "data.parquet")
    assert read(path).values[:, 0].tolist() == [2**30 + 1, 5]


@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.list_(pa.float32(), 5)])
def test_embeddings(tmp_path, kind):
    table = pa.table({"tokens": VECTORS[:, 0], "vector": pa.array(list(VECTORS), kind)})
    pq.write_table(table, path := tmp_path / "data.parquet", row_group_size=16)
    rows = read(path)
    assert rows.values.dtype == np.float32
    np.testing.assert_array_equal(rows.values, VECTORS)
    np.testing.assert_array_equal(read(path, columns=rows.columns).values, VECTORS)
    both = read(path, columns=["vector", "tokens"])
    np.testing.assert_array_equal(both.values, VECTORS[:, [0, 1, 2, 3, 4, 0]])


def test_missing_and_short_embeddings(tmp_path):
    path = tmp_path / "data.parquet"
    pq.write_table(pa.table({"v": [[1.0, 2.0], None, [], [3.0, None], [5.0, 6.0]]}), path)
    np.testing.assert_array_equal(read(path).values, [[1, 2], [3, np.nan], [5, 6]])
    pq.write_table(pa.table({"v": [[1.0, 2.0], [3.0], [5.0, 6.0]]}), path)
    with pytest.raises(ValueError, match='row 2, column "v"'):
        read(path)
    pq.write_table(pa.table({"v": pa.array([None, []], pa.list_(pa.float32()))}), path)
    with pytest.raises(ValueError, match=r"v \(empty\)"):
        read(path)


def test_an_array_is_a_table_too(tmp_path):
    np.save(path := tmp_path / "data.npy", VECTORS)
    np.testing.assert_array_equal(read(path, exclude=["column 1"]).values, VECTORS[:, 1:])
    np.save(path := tmp_path / "gaps.npy", np.vstack([VECTORS * np.nan, VECTORS]))
    np.testing.assert_array_equal(read(path).values, VECTORS)
    np.save(path := tmp_path / "cube.npy", np.zeros((2, 2, 2)))
    with pytest.raises(ValueError, match=r"\(2, 2, 2\)"):
        read(path)


def test_a_workbook_with_a_cover_sheet_title_and_units(tmp_path):
    units = pd.DataFrame([UNITS], columns=wine().columns)
    with pd.ExcelWriter(path := tmp_path / "wine.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"x": [1.5, "oops", 3, 4]}).to_excel(book, sheet_name="Cover", index=False)
        pd.concat([units, wine()]).to_excel(book, sheet_name="Data", startrow=2, index=False)
        book.sheets["Data"]["A1"] = "Wines"
    np.testing.assert_array_equal(read(path).values, wine_values())
    with pytest.raises(ValueError, match='row 3, column "x"'):
        read(path, sheet="cover")
    with pytest.raises(ValueError, match="Cover, Data"):
        read(path, sheet="Other")


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "npy", "zip"])
def test_damaged_files(tmp_path, suffix):
    with pytest.raises(ValueError, match=rf"Cannot read .*data\.{suffix}"):
        read(save(tmp_path, "not what it says", f"data.{suffix}"))


def test_a_folder_is_read_in_natural_order_and_matched_by_name(tmp_path):
    wine()[:50].to_csv(tmp_path / "part2.csv", index=False)
    wine()[50:].iloc[:, ::-1].rename(columns=str.upper).to_parquet(tmp_path / "part10.parquet")
    (tmp_path / "_SUCCESS").touch()
    np.testing.assert_array_equal(read(tmp_path).values, wine_values())
    wine().drop(columns="ash").to_csv(tmp_path / "part11.csv")
    with pytest.raises(ValueError, match=r'part11\.csv has no column "ash"'):
        read(tmp_path)
