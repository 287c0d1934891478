import errno
import os
import sqlite3
from pathlib import Path

import pytest

from carview.errors import SetupError
from carview.storage.space import FullDiskError, explaining_full_disk
from carview.training.registry import Registry
from carview.workspace import Workspace
from tests.pipelines.conftest import run
from tests.scenes import add_walkaround


def no_space(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_full_disk_stops_the_run_blames_no_video_and_the_next_run_carries_on(copied_home, monkeypatch):
    for seed in (5, 6):
        add_walkaround(copied_home / "inputs", f"new-{seed}.mp4", seed)
    write_bytes, tried = Path.write_bytes, []

    def fill_up_at_the_pictures(path, data):
        if "pictures" not in path.parts:
            return write_bytes(path, data)
        tried.append(write_bytes(path, data[:100]))
        no_space()

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up_at_the_pictures)
        with pytest.raises(SetupError, match="its disk is full") as raised:
            run(copied_home)
    assert str(raised.value).startswith(str(copied_home))
    assert tried
    assert not list(copied_home.rglob("*.partial"))
    assert not any("disk" in state.read_text() for state in (copied_home / "data" / "state").rglob("*.json"))

    with monkeypatch.context() as patch:
        # A library's own write, which carview does not make itself.
        patch.setattr("mlflow.pyfunc.log_model", no_space)
        with pytest.raises(FullDiskError):
            run(copied_home)

    report = run(copied_home)
    assert (report.errors, report.ran) == ([], ["orientation model"])
    assert int(Registry(Workspace.open(copied_home)).champion("orientation").version) == 2


def test_a_full_database_counts_as_a_full_disk_and_other_errors_do_not(tmp_path):
    database = sqlite3.connect(tmp_path / "small.db")
    database.execute("PRAGMA max_page_count = 1")
    with pytest.raises(FullDiskError), explaining_full_disk(tmp_path / "not" / "made" / "yet"):
        database.execute("CREATE TABLE runs (id)")
    with pytest.raises(sqlite3.OperationalError), explaining_full_disk(tmp_path):
        database.execute("SELECT * FROM missing")
    database.close()
