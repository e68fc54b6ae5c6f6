import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpukselect import load, select_k
from gpukselect.result import saving

from .samples import QUICK, groups, with_every_score


@pytest.fixture
def path(result, tmp_path):
    result.save(tmp_path / "saved.model")
    return tmp_path / "saved.model"


def rewrite(path, members=None, **changes):
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()} | (members or {})
    contents["result.json"] = json.dumps(json.loads(contents["result.json"]) | changes)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in contents.items():
            archive.writestr(name, data)


def test_everything_but_the_rows_comes_back(result, frame, path):
    full = with_every_score(result)
    full.save(path)
    loaded = load(str(path))
    assert (loaded.to_dict(), str(loaded)) == (full.to_dict(), str(full))
    pd.testing.assert_frame_equal(loaded.table, full.table)
    pd.testing.assert_frame_equal(loaded.profile(5), full.profile(5))
    pd.testing.assert_series_equal(loaded.predict(frame.iloc[:, ::-1], 5), result.labels_for(5))
    with pytest.raises(ValueError, match="none of the rows"):
        _ = loaded.labels
    first = path.read_bytes()
    loaded.save(path)
    assert path.read_bytes() == first


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_predictions_are_identical(dtype, metric, tmp_path):
    X = (groups() + 1000).astype(dtype)
    found = select_k(X, [2, 9], criteria=QUICK, metric=metric, scale=True)
    found.save(tmp_path / "m")
    new = np.random.default_rng(1).uniform(1000, 1025, (20_000, 3)).astype(dtype)
    np.testing.assert_array_equal(load(tmp_path / "m").predict(new, 9), found.predict(new, 9))


def test_the_file_holds_no_rows(result, frame, path):
    data = path.read_bytes()
    for rows in frame.to_numpy(), result.preview.rows:
        assert not any(row.tobytes() in data for row in rows)


def test_a_file_from_format_1_still_loads():
    """Never write this file again: it stands for the files that users have."""
    loaded = load(Path(__file__).with_name("format-1.model"))
    assert (loaded.best_k, loaded.columns, loaded.scaled) == (3, ("metres", "grams"), True)
    np.testing.assert_allclose(loaded.centers, [[1, 1000], [11, 5000], [31, 2000]])
    assert loaded.profile()["size"].tolist() == [5, 4, 3]
    assert loaded.structure == "groups"
    # Unscaled, the first of these rows would be nearest to centre 0.
    new = pd.DataFrame({"grams": [1000, 5000, 1500], "metres": [30, 12, 0]})
    assert loaded.predict(new).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("best_k", "reason", "structure"),
    [
        (1, "No clusters: at no k do the rows thin out.", "none"),
        (3, "No clusters: none. Of the splits asked for, k = 3 is the most useful.", "segments"),
        (3, "k = 3 is the pick of elbow.", None),
    ],
)
def test_a_file_with_no_structure_gets_that_of_its_answer(best_k, reason, structure, tmp_path):
    path = tmp_path / "old.model"
    path.write_bytes(Path(__file__).with_name("format-1.model").read_bytes())
    rewrite(path, best_k=best_k, reason=reason)
    assert load(path).structure == structure


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", pickle.dumps({"best_k": 3})])
def test_foreign_files_are_refused(content, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not a gpukselect model"):
        load(path)


def test_other_archives_are_refused(path, tmp_path):
    np.savez(tmp_path / "other.npz", centers=np.ones(3))
    rewrite(path, format="other")
    for foreign in tmp_path / "other.npz", path:
        with pytest.raises(ValueError, match="not a gpukselect model"):
            load(foreign)


def test_a_newer_file_asks_for_an_upgrade(path):
    rewrite(path, version=3)
    with pytest.raises(ValueError, match=r"version 3.*Upgrade"):
        load(path)


def test_a_changed_byte_is_refused_or_harmless(result, path):
    intact, expected, refused = path.read_bytes(), result.to_dict(), 0
    for at in [*range(0, len(intact), 37), *range(len(intact) - 200, len(intact))]:
        path.write_bytes(intact[:at] + bytes([intact[at] ^ 0x55]) + intact[at + 1 :])
        try:
            assert load(path).to_dict() == expected
        except ValueError as error:
            refused += 1
            assert str(path) in str(error)  # noqa: PT017
    assert refused > 100
    path.write_bytes(intact[:-40])
    with pytest.raises(ValueError, match="damaged"):
        load(path)


@pytest.mark.parametrize(
    "changes",
    [
        {"best_k": 99},
        {"k": [1, 2, 3, 4, 5, 10**12]},
        {"k": []},
        {"n_columns": 4},
        {"columns": ["a"]},
        {"dtype": "object"},
        {"unit": 0},
        {"picks": None},
        {"version": "1"},
        {"outlier_clusters": [3]},
        {"members": {"shift.f8": np.full(3, np.nan).tobytes()}},
    ],
    ids=str,
)
def test_a_header_that_does_not_fit_is_refused(path, changes):
    rewrite(path, **changes)
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def test_the_size_limit_holds_both_ways(result, path, monkeypatch):
    monkeypatch.setattr(saving, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="limit for a model file is 1,000"):
        load(path)
    with pytest.raises(ValueError, match="fewer values of k"):
        result.save(path.with_name("other"))
    assert list(path.parent.iterdir()) == [path]


def test_a_failed_write_leaves_the_old_file(result, path, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    intact = path.read_bytes()
    monkeypatch.setattr(zipfile.ZipFile, "writestr", full_disk)
    with pytest.raises(OSError, match="No space"):
        result.save(path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], intact)


def test_a_file_from_format_2_still_loads():
    """Never write this file again: it stands for the files that users have."""
    loaded = load(Path(__file__).with_name("format-2.model"))
    assert (loaded.best_k, loaded.structure) == (3, "groups")
    assert loaded.columns == ("age", "spend", "plan=basic", "plan=plus")
    assert loaded.preparation.filled.to_dict() == {"id": 0, "age": 1, "spend": 0, "plan": 0}
    assert loaded.profile()["size"].to_dict() == {0: 60, 2: 90, 3: 30}
    assert loaded.changes.to_numpy().sum() == 180
    assert loaded.describe()["stability"].min() > 0.9
    # A wild age is capped, a blank is filled, and spend is on a log scale.
    new = {"plan": "basic", "age": [20, 9999, None, 60], "spend": [12, 40_000, 900, 700]}
    assert loaded.predict(pd.DataFrame(new)).tolist() == [0, 3, 2, 2]


def test_a_heavy_row_alone_stays_hidden(tmp_path):
    rows = np.r_[np.random.default_rng(0).normal(50, 3, (200, 2)), [[777, 98_765]]]
    frame = pd.DataFrame(rows, columns=["age", "pay"])
    select_k(frame, 2, scale=False, sample_weight=[1] * 200 + [50]).save(tmp_path / "model")
    load(tmp_path / "model").report(tmp_path / "page.html")
    assert "98,800" not in (tmp_path / "page.html").read_text("utf-8")
