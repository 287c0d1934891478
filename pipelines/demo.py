"""`carview demo`: rendered videos through the same run as any others, and what to try next."""

import os
import shlex
import shutil
import sys
import time
from pathlib import Path

from carview.detection.detectors import Detectors
from carview.orientation.steps import Orientation
from carview.progress import console, showing_progress
from carview.status import champion_status
from carview.synthetic.demo import SEEDS, foreign_variables, open_demo, render_flight, render_inputs
from carview.training.device import Compute
from carview.training.registry import Registry
from pipelines.printing import print_report
from pipelines.run import Runner

_CLOSING = """
The orientation model is {error:.1f}° off on average on {cars} rendered cars that it has never seen.
That took {seconds:.0f} s.

Look at the graph, the masked frames and the models:
  {cleared}CARVIEW_HOME={home} {carview} ui

Draw the flight's tracks and states on a masked copy of it:
  {cleared}CARVIEW_HOME={home} {carview} states {flight}.mp4 --video --out flight-01

Start on your own videos, in a workspace of their own:
  {own}{carview} init
  {own}{carview} run    # once the videos and key_angles.csv are in {own_home}/inputs/walkarounds/"""


def run_demo() -> bool:
    """Whether it finished without an error."""
    start, chosen_home = time.monotonic(), os.environ.get("CARVIEW_HOME")
    cleared = "".join(f"{name}= " for name in foreign_variables())
    workspace = open_demo()
    compute = Compute(workspace.settings.device)
    console.print(f"Workspace: {workspace.home}")
    # The one download comes first, so that a refusal costs no wait.
    if weights := Orientation(workspace, compute).backbone.weights:
        weights.fetch()
    with showing_progress():
        console.print(f"Rendering {len(SEEDS)} walk-around videos and a flight, then running the whole graph on them.")
        render_inputs(workspace)
        render_flight(workspace)
        report = Runner(Detectors(workspace, compute)).run()
    print_report(workspace, report)
    if report.errors or not (champion := champion_status(Registry(workspace))):
        return False

    # A bare `carview init` would land in the demo's workspace if the shell points there.
    is_taken = bool(chosen_home) and Path(str(chosen_home)).expanduser().resolve() == workspace.home
    own_home = "my-cars" if is_taken else chosen_home or "carview-home"
    closing = _CLOSING.format(
        error=champion["scores"]["test"]["cmae"],
        cars=workspace.store.require_current("vehicle_split").summary["vehicles"]["test"],
        seconds=time.monotonic() - start,
        cleared=cleared,
        home=_typed(workspace.home),
        flight=_typed(workspace.home / "inputs" / "flights" / "flight-01"),
        # `make demo` leaves the environment off the PATH.
        carview="carview" if shutil.which("carview") == sys.argv[0] else _typed(Path(sys.argv[0]).absolute()),
        own=f"CARVIEW_HOME={own_home} " if is_taken else "",
        own_home=own_home,
    )
    print(closing)
    return True


def _typed(path: Path) -> str:
    return shlex.quote(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))
