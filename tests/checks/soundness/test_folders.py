"""What cannot be read in a folder of diagrams hides nothing else."""

import os
import shutil

import pytest

import verify


@pytest.fixture
def folder(specs, tmp_path, monkeypatch):
    """With a sound diagram, a broken link, and a folder that not even an administrator may list."""
    shutil.copy(specs / "bpmn/order-fixed.bpmn", tmp_path)
    (tmp_path / "gone.bpmn").symlink_to("nowhere")
    (locked := tmp_path / "locked").mkdir()
    listed = os.scandir

    def scandir(path):
        if path == str(locked):
            raise PermissionError(13, "Permission denied", path)
        return listed(path)

    monkeypatch.setattr(os, "scandir", scandir)
    return tmp_path


def test_a_failure_is_found_beside_what_cannot_be_read(folder, specs):
    shutil.copy(specs / "bpmn/order.bpmn", folder)
    assert [row["verdict"] for row in verify.sound(folder).diagrams] == ["error", "holds", "fails", "error"]


def test_without_a_failure_the_error_says_what_became_of_the_rest(folder):
    with pytest.raises(verify.InputError) as raised:
        verify.sound(folder)
    assert "gone.bpmn: No such file" in str(raised.value)
    assert "locked: Permission denied (of 3 diagrams: 2 errors and 1 holds)" in str(raised.value)
