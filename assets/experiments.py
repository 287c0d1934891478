"""The papers' experiments, one partition for each training of their tables."""

from typing import Literal

import dagster as dg
from pydantic import Field

from assets.dataset import vehicle_split
from assets.photos import evaluation_sets
from assets.reporting import combined_version, explained, picture, table
from carview.drone.models import experiments as vsnet
from carview.errors import CarviewError
from carview.orientation import experiments as cfv
from carview.settings import Size
from carview.training.device import Compute
from carview.training.registry import Registry
from carview.workspace import Workspace

# Only the trainings that someone has asked for, or "Materialize all" would start hours of them in every workspace.
experiment_cells = dg.DynamicPartitionsDefinition(name="experiments")


class ExperimentConfig(dg.Config):
    size: Literal["full", "reduced", "as_in_settings"] = Field(
        "as_in_settings", description="full is the paper's own size, for a GPU. See experiments.size in carview.toml."
    )


def experiment_named(workspace: Workspace, compute: Compute, key: str, size: Size) -> cfv.Experiment | vsnet.Experiment:
    if key in cfv.CELLS:
        return cfv.Experiment(workspace, compute, cfv.CELLS[key], size)
    if key in vsnet.CELLS:
        return vsnet.Experiment(workspace, compute, vsnet.CELLS[key], size)
    raise CarviewError(f"The papers have no experiment {key}. They have {', '.join([*cfv.CELLS, *vsnet.CELLS])}.")


@dg.asset(
    group_name="experiments",
    partitions_def=experiment_cells,
    deps=[vehicle_split, evaluation_sets, "state_split"],
    kinds={"pytorch", "mlflow"},
)
@explained()
def paper_experiments(
    context: dg.AssetExecutionContext,
    config: ExperimentConfig,
    workspace: dg.ResourceParam[Workspace],
    compute: dg.ResourceParam[Compute],
    registry: dg.ResourceParam[Registry],
) -> dg.MaterializeResult:
    """One training of the orientation or the VSNet paper, with our figures beside its own. None is ever registered."""
    size = workspace.settings.experiments.size if config.size == "as_in_settings" else config.size
    experiment = experiment_named(workspace, compute, context.partition_key, size)
    steps = experiment.steps()
    metadata = {
        "size": size,
        "backbone": steps[0].summary["backbone"] or steps[0].summary["network"],
        "figures": table(experiment.rows()),
        "curve": picture(experiment.curve()),
        "mlflow_run": dg.MetadataValue.url(experiment.track(registry, {"dagster.run_id": context.run.run_id})),
    }
    data_version = dg.DataVersion(combined_version({step.step: step for step in steps}))
    return dg.MaterializeResult(data_version=data_version, metadata=metadata)
