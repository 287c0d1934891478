"""One partition for each folder in detectors/, from its labels to a registered version."""

from collections.abc import Callable
from typing import Any

import dagster as dg

from assets.reporting import explained, materialized, picture, table
from carview.detection.registered import model_uri
from carview.detection.registration import METRICS, register, track_training
from carview.detection.steps import DetectorTraining
from carview.media.charts import detector_curve
from carview.progress import console

detector_names = dg.DynamicPartitionsDefinition(name="detectors")


def _detector_asset(**options: Any) -> Callable[[Callable[..., dg.MaterializeResult]], dg.AssetsDefinition]:
    resources = {"workspace", "detectors", "registry"}
    return lambda compute: dg.asset(
        compute, group_name="detectors", partitions_def=detector_names, required_resource_keys=resources, **options
    )


def _training(context: dg.AssetExecutionContext) -> DetectorTraining:
    def say(line: str) -> None:
        context.log.info(line)
        console.print(f"detectors/{context.partition_key}: {line}")

    return DetectorTraining(context.resources.workspace, context.resources.detectors, context.partition_key, say)


@_detector_asset(kinds={"polars"})
def detector_dataset(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The pictures and YOLO labels of one detector, checked and split into train, validation and test."""
    with explained():
        version = _training(context).labelled.finish()
    sizes = [
        {"split": split, "pictures": size["pictures"], **{f"{name} boxes": n for name, n in size["boxes"].items()}}
        for split, size in version.summary["splits"].items()
    ]
    return materialized(version, sizes=table(sizes), notices=" ".join(version.summary["notices"]) or None)


@_detector_asset(deps=[detector_dataset], kinds={"pytorch", "mlflow"})
def detector_model(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """A YOLO at its best epoch on the validation pictures, with its mAP there and on test."""
    training, registry = _training(context), context.resources.registry
    with explained(), training.attempt():
        model = training.model
        run = track_training(training, registry, {"dagster.run_id": context.run.run_id})
    scores = model.summary["scores"]
    rows = [
        {"split": split, "class": name, **own} for split in scores for name, own in scores[split]["classes"].items()
    ]
    return materialized(
        model,
        **{f"{split}/{metric}": scores[split][metric] for split in scores for metric in METRICS},
        by_class=table(rows),
        curve=picture(detector_curve(model.table("history"))),
        mlflow_run=dg.MetadataValue.url(registry.run_url(run)),
        notices=" ".join(training.notices()) or None,
    )


@_detector_asset(deps=[detector_model], kinds={"mlflow"})
def registered_detector(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The model's version in the MLflow registry. It is used once a detector setting names its URI."""
    training, registry = _training(context), context.resources.registry
    with explained(), training.attempt():
        version = register(training, registry)
    return materialized(
        training.model,
        version=int(version.version),
        model_uri=model_uri(version),
        mlflow_version=dg.MetadataValue.url(registry.version_url(version)),
    )
