import pytest

from doa_sbl import InputError
from doa_sbl.files.atomic import replacing


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [(entry, entry.read_bytes()) for entry in tmp_path.iterdir()] == [(path, b"old")]


@pytest.mark.parametrize("name", [".", "missing/rows.csv"])
def test_a_place_that_cannot_be_written_is_refused_before_any_work(tmp_path, name):
    with pytest.raises(InputError, match="Cannot write"), replacing(tmp_path / name):
        pytest.fail("the block ran")


def test_a_failed_rename_keeps_the_old_file_and_the_new(tmp_path, held):
    (path := tmp_path / "rows.csv").write_bytes(b"old")
    held(path)
    with pytest.raises(PermissionError, match=r"kept as .*rows\.new1\.csv"), replacing(path) as file:
        file.write(b"new")
    assert {one.name: one.read_bytes() for one in tmp_path.iterdir()} == {"rows.csv": b"old", "rows.new1.csv": b"new"}
