"""Keeps the partitions in step with the inputs and the settings."""

import dagster as dg

from assets.detectors import detector_names
from assets.experiments import experiment_cells
from assets.flights import flights
from assets.walkarounds import videos
from carview.dataset.detector_set import DetectorSet
from carview.drone.steps import Flight
from carview.orientation.experiments import figures_of
from carview.walkaround.steps import Walkaround
from carview.workspace import Workspace


def sync_partitions(instance: dg.DagsterInstance, workspace: Workspace) -> str:
    # Never removed, since `carview experiments` adds others.
    cells = dict.fromkeys(figure.cell.key for figure in figures_of(workspace.settings.experiments.tables))
    instance.add_dynamic_partitions(str(experiment_cells.name), list(cells))
    kinds = {
        videos.name: Walkaround.names(workspace),
        flights.name: Flight.names(workspace),
        detector_names.name: DetectorSet.names(workspace),
    }
    return " ".join(_sync(instance, str(partitions), set(names)) for partitions, names in kinds.items())


def _sync(instance: dg.DagsterInstance, partitions: str, present: set[str]) -> str:
    known = set(instance.get_dynamic_partitions(partitions))
    instance.add_dynamic_partitions(partitions, sorted(present - known))
    # None at all is more likely an unmounted disk than a deletion.
    for name in known - present if present else ():
        instance.delete_dynamic_partition(partitions, name)
    return f"{len(present)} {partitions}, of which {len(present - known)} are new."


@dg.sensor(minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
def video_discovery(context: dg.SensorEvaluationContext, workspace: dg.ResourceParam[Workspace]) -> dg.SkipReason:
    """Gives each video, flight, detector and listed experiment a partition. It starts no runs."""
    return dg.SkipReason(sync_partitions(context.instance, workspace))
