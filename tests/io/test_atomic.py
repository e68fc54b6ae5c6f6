import pytest

from gpukselect.io.atomic import atomic_path


def test_replaces_the_target_and_keeps_its_permissions(tmp_path):
    target = tmp_path / "out.csv"
    target.write_text("old")
    target.chmod(0o600)
    mode = target.stat().st_mode
    with atomic_path(target) as temporary:
        assert temporary.parent == tmp_path
        temporary.write_text("new")
        assert target.read_text() == "old"
    assert target.read_text() == "new"
    assert target.stat().st_mode == mode
    assert list(tmp_path.iterdir()) == [target]


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failed_write_leaves_the_target_as_it_was(tmp_path, failure):
    target = tmp_path / "out.csv"
    target.write_text("old")

    def write():
        with atomic_path(target) as temporary:
            temporary.write_text("ha")
            raise failure

    with pytest.raises(failure):
        write()
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


@pytest.mark.parametrize(("name", "cause"), [("none/out.csv", "folder"), (".", "regular file")])
def test_an_impossible_target_is_named(tmp_path, name, cause):
    with pytest.raises(OSError, match=cause), atomic_path(tmp_path / name):
        pass
