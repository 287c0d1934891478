import errno
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from carview.errors import SetupError
from carview.storage.space import FullDiskError, explaining_full_disk
from carview.training.registry import Registry
from carview.workspace import Workspace
from pipelines.instance import open_instance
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
    assert len(Registry(Workspace.open(copied_home)).versions("orientation")) == 2


def test_a_full_database_counts_as_a_full_disk_and_other_errors_do_not(tmp_path):
    database = sqlite3.connect(tmp_path / "small.db")
    database.execute("PRAGMA max_page_count = 1")
    with pytest.raises(FullDiskError), explaining_full_disk(tmp_path / "not" / "made" / "yet"):
        database.execute("CREATE TABLE runs (id)")
    with pytest.raises(sqlite3.OperationalError), explaining_full_disk(tmp_path):
        database.execute("SELECT * FROM missing")
    database.close()


@pytest.mark.parametrize("table", ["daemon_heartbeats", "asset_keys", "job_ticks", "trace_info"])
def test_a_database_whose_creation_was_cut_short_is_created_again(tmp_path, table):
    script = """
import os, sys, sqlalchemy
from carview.training.registry import Registry
from carview.workspace import Workspace
from pipelines.instance import open_instance

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if statement.split()[:3] == ["CREATE", "TABLE", sys.argv[2]]:
        os._exit(9)

workspace = Workspace.open(sys.argv[1])
open_instance(workspace)
Registry(workspace).client
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path, table]).returncode == 9
    workspace = Workspace.open(tmp_path)
    with open_instance(workspace) as instance:
        assert (instance.get_daemon_heartbeats(), instance.all_asset_keys(), instance.get_ticks("a", "b")) == (
            {},
            [],
            [],
        )
    if table == "trace_info":
        assert [experiment.name for experiment in Registry(workspace).client.search_experiments()] == ["Default"]
