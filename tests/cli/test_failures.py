import errno
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("other.csv", 1, "other.csv does not exist"),
        ("wine.csv", 1, "named twice"),
        ("--labels wine.csv", 1, "it is an input"),
        ("--save ./wine.csv", 1, "it is an input"),
        ("--plot none/a.png", 1, "folder does not exist"),
        ("--save a.csv --labels a.csv", 1, "two outputs"),
        ("--labels a.xlsx", 2, "must end in .csv"),
        ("--plot a.txt", 2, "must end in .png"),
        ("--k 5:2", 2, "Write 2:20"),
        ("--k 2-5", 2, "Write 2:20"),
        ("--k 0:5", 2, "from 1 up"),
        ("--k 1:99999999999", 2, "limit"),
        ("--criteria elbow,[bold]", 2, "[bold]"),
        ("--metric manhattan", 2, "cosine"),
        ("--silhouette-sample few", 2, "number of rows"),
        ("--n-init 0", 2, "--n-init"),
        ("--separator ;;", 2, "one character"),
        ("--encoding hex", 2, "not a text encoding"),
        ("--lables a.csv", 2, "--labels"),
    ],
)
def test_a_bad_option_is_one_line_before_any_reading(run, monkeypatch, options, status, cause):
    monkeypatch.setattr("gpukselect.io.formats.Files.of", lambda *_: pytest.fail("It read."))
    result = run(f"select wine.csv --json {options}")
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert cause in result.err


@pytest.mark.parametrize(
    ("failure", "status"), [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "Disk full"), 1)]
)
def test_a_failed_write_keeps_the_old_file_and_prints_the_answer(run, monkeypatch, failure, status):
    def fail(*_):
        raise failure

    Path("out.csv").write_text("old")
    monkeypatch.setattr("gpukselect.io.writing._fields", fail)
    result = run("select wine.csv --k 3 --criteria elbow --labels out.csv")
    assert result.status == status
    assert "Best k: 3" in result.out
    assert ("Cannot write to out.csv: Disk full" in result.err) == (status == 1)
    assert Path("out.csv").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["out.csv", "wine.csv"]
