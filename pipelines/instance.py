"""The Dagster instance inside a workspace."""

from pathlib import Path

import dagster as dg

from carview.storage.databases import created_whole
from carview.storage.places import write_whole
from carview.workspace import Workspace

_CONFIG = """\
telemetry:
  enabled: false
nux:
  enabled: false
# One run already uses every core. The limit is per backfill, since a killed `carview run` would hold a global slot.
concurrency:
  runs:
    tag_concurrency_limits:
      - key: dagster/backfill
        value:
          applyLimitPerUniqueValue: true
        limit: 1
# Capturing stderr would take the terminal from the progress bars of `carview run`.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
"""


def dagster_home(workspace: Workspace) -> Path:
    return workspace.home / "dagster"


def open_instance(workspace: Workspace) -> dg.DagsterInstance:
    home = dagster_home(workspace)
    with created_whole([home / "history", home / "schedules"]):
        if not (config := home / "dagster.yaml").exists():
            write_whole(config, _CONFIG.encode())
        return dg.DagsterInstance.from_config(str(home))
