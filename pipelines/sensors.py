"""Keeps the video partitions in step with the inputs."""

import dagster as dg

from assets.walkarounds import videos
from carview.walkaround.steps import Walkaround
from carview.workspace import Workspace

PARTITIONS = str(videos.name)


def sync_partitions(instance: dg.DagsterInstance, workspace: Workspace) -> str:
    known, present = set(instance.get_dynamic_partitions(PARTITIONS)), set(Walkaround.names(workspace))
    instance.add_dynamic_partitions(PARTITIONS, sorted(present - known))
    # No videos at all is more likely an unmounted disk than a deletion.
    for name in known - present if present else ():
        instance.delete_dynamic_partition(PARTITIONS, name)
    return f"{len(present)} videos, of which {len(present - known)} are new."


@dg.sensor(minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
def video_discovery(context: dg.SensorEvaluationContext, workspace: dg.ResourceParam[Workspace]) -> dg.SkipReason:
    """Lists the inputs and gives each video a partition. It starts no runs."""
    return dg.SkipReason(sync_partitions(context.instance, workspace))
