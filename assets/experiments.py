"""The orientation paper's experiments, one partition for each training of its grid."""

from typing import Literal

import dagster as dg
from pydantic import Field

from assets.dataset import vehicle_split
from assets.photos import evaluation_sets
from assets.reporting import combined_version, explained, picture, table
from carview.errors import CarviewError
from carview.media.charts import training_curve
from carview.orientation.experiments import CELLS, FIGURES, Experiment, compare
from carview.training.device import Compute
from carview.training.registry import Registry
from carview.workspace import Workspace

# Only the trainings that someone has asked for, or "Materialize all" would start hours of them in every workspace.
experiment_cells = dg.DynamicPartitionsDefinition(name="experiments")


class ExperimentConfig(dg.Config):
    size: Literal["full", "reduced", "as_in_settings"] = Field(
        "as_in_settings", description="full is the paper's own size, for a GPU. See experiments.size in carview.toml."
    )


@dg.asset(
    group_name="experiments",
    partitions_def=experiment_cells,
    deps=[vehicle_split, evaluation_sets],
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
    """One training of the paper's Tables 1, 2, 3 and 5, with our figures beside its own. None is ever registered."""
    if context.partition_key not in CELLS:
        raise CarviewError(f"The paper has no experiment {context.partition_key}. It has {', '.join(CELLS)}.")
    size = workspace.settings.experiments.size if config.size == "as_in_settings" else config.size
    experiment = Experiment(workspace, compute, CELLS[context.partition_key], size)
    steps = experiment.steps()
    figures = [figure for figure in FIGURES if figure.cell == experiment.cell]
    metadata = {
        "size": size,
        "backbone": steps[0].summary["backbone"],
        "figures": table(compare(figures, {experiment.cell: experiment.scores()})),
        "curve": picture(training_curve(steps[0].table("history"))),
        "mlflow_run": dg.MetadataValue.url(experiment.track(registry, {"dagster.run_id": context.run.run_id})),
    }
    data_version = dg.DataVersion(combined_version({step.step: step for step in steps}))
    return dg.MaterializeResult(data_version=data_version, metadata=metadata)
