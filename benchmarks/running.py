"""Running carview as a user does, in its own process."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

from carview.training.registry import Registry
from carview.workspace import Workspace


def carview(home: Path, *arguments: str | Path) -> None:
    command = [sys.executable, "-c", "from pipelines.cli import main; main()", *arguments]
    subprocess.run(command, env=os.environ | {"CARVIEW_HOME": str(home)}, check=True, stdout=subprocess.DEVNULL)


def timed_run(title: str, home: Path) -> None:
    steps = home / "data" / "steps"
    before, start = set(steps.glob("*/*")), time.monotonic()
    carview(home, "run")
    seconds, built = time.monotonic() - start, set(steps.glob("*/*")) - before
    versions = len(Registry(Workspace.open(home)).client.search_model_versions())
    print(f"{title}: {seconds:.1f} s, {len(built)} steps built, {versions} versions registered", flush=True)


def peak_gigabytes() -> float:
    """Of any process that this one has waited for."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
