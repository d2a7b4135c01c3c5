import os

import pytest

from facet3d.files import write_private


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_a_file_that_others_could_read_becomes_private(tmp_path):
    (tmp_path / "face").touch(mode=0o644)
    write_private(tmp_path / "face", b"new")
    assert ((tmp_path / "face").read_bytes(), (tmp_path / "face").stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_failure_names_the_file_and_leaves_no_draft(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(OSError) as raised:
        write_private(tmp_path / "folder", b"new")
    assert raised.value.filename == str(tmp_path / "folder")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]
