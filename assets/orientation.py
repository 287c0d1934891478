"""The orientation model: trained, scored and registered."""

from contextlib import suppress
from typing import Any

import dagster as dg

from assets.dataset import vehicle_split
from assets.photos import evaluation_sets
from assets.reporting import explained, materialized, picture, table
from carview.detection.detectors import Detectors, RendersOnlyError
from carview.media.charts import error_curve, training_curve
from carview.orientation import MODEL_NAME
from carview.orientation.metrics import describe
from carview.orientation.registration import register
from carview.orientation.report.step import FILE, build_report
from carview.orientation.steps import Orientation
from carview.orientation.tracking import track_evaluation, track_training
from carview.privacy.contact_sheet import TILES, contact_sheet, spread, worst_sheet
from carview.privacy.photos import screen_photos
from carview.storage.store import Version
from carview.training.device import Compute
from carview.training.promotion import REASON_TAG
from carview.training.registry import Registry
from carview.workspace import Workspace


def _scores(registry: Registry, model: Version, evaluation: Version) -> dict[str, Any]:
    scores = evaluation.summary["scores"]
    rows = [{"set": name, "pictures": scores[name]["pictures"], **describe(scores[name])} for name in scores]
    return {
        **{f"{name}/cmae": scores[name]["cmae"] for name in scores},
        "scores": table(rows),
        "error_by_angle": picture(error_curve(evaluation.table())) if scores else None,
        "mlflow_run": dg.MetadataValue.url(registry.run_url(track_evaluation(registry, model, evaluation))),
    }


@dg.asset(group_name="orientation", deps=[vehicle_split], kinds={"pytorch", "mlflow"})
@explained()
def orientation_model(
    context: dg.AssetExecutionContext,
    workspace: dg.ResourceParam[Workspace],
    compute: dg.ResourceParam[Compute],
    registry: dg.ResourceParam[Registry],
) -> dg.MaterializeResult:
    """The network of the recipe in [orientation], at its best epoch on the validation vehicles."""
    model = Orientation(workspace, compute).train(workspace.store.require_current("vehicle_split"))
    run = track_training(registry, model, {"dagster.run_id": context.run.run_id})
    curve = training_curve(model.table("history"))
    return materialized(model, curve=picture(curve), mlflow_run=dg.MetadataValue.url(registry.run_url(run)))


@dg.asset(group_name="orientation", deps=[orientation_model], kinds={"pytorch", "mlflow"})
@explained()
def test_evaluation(
    workspace: dg.ResourceParam[Workspace], compute: dg.ResourceParam[Compute], registry: dg.ResourceParam[Registry]
) -> dg.MaterializeResult:
    """The model's error on the test vehicles, with 95% intervals over vehicles. Labels are green, predictions red."""
    model = workspace.store.require_current("orientation_model")
    evaluation = Orientation(workspace, compute).test(model)
    worst = worst_sheet(workspace.store, evaluation.table())
    return materialized(evaluation, **_scores(registry, model, evaluation), worst_pictures=picture(worst))


@dg.asset(group_name="orientation", deps=[orientation_model, evaluation_sets], kinds={"pytorch", "mlflow"})
@explained()
def cross_dataset_evaluation(
    workspace: dg.ResourceParam[Workspace],
    compute: dg.ResourceParam[Compute],
    detectors: dg.ResourceParam[Detectors],
    registry: dg.ResourceParam[Registry],
) -> dg.MaterializeResult:
    """The model's error on each evaluation set, with 95% intervals. Labels are green, predictions red."""
    model = workspace.store.require_current("orientation_model")
    evaluation = Orientation(workspace, compute).evaluate_across_datasets(model)
    metadata = _scores(registry, model, evaluation)
    if evaluation.summary["scores"]:
        # Evaluation photos leave only on this sheet, so only its candidates are searched for plates.
        # The demo's detector may not mask them, which costs the sheet and not the scores.
        with suppress(RendersOnlyError):
            sample = screen_photos(detectors, spread(evaluation.table(), 2 * TILES), "Masking a sample")
            metadata["contact_sheet"] = picture(contact_sheet(workspace.store, sample.pictures))
    return materialized(evaluation, **metadata, notices=" ".join(evaluation.summary["notices"]) or None)


@dg.asset(group_name="orientation", deps=[test_evaluation, cross_dataset_evaluation], kinds={"mlflow"})
@explained()
def registered_orientation_model(
    workspace: dg.ResourceParam[Workspace], compute: dg.ResourceParam[Compute], registry: dg.ResourceParam[Registry]
) -> dg.MaterializeResult:
    """The model's version in the MLflow registry. `champion` if it is no worse on validation, else `challenger`."""
    model = workspace.store.require_current("orientation_model")
    version = register(Orientation(workspace, compute), registry, model)
    return materialized(
        model,
        version=int(version.version),
        alias=", ".join(version.aliases) or None,
        reason=version.tags.get(REASON_TAG),
        model_uri=f"models:/{MODEL_NAME}/{version.version}",
        mlflow_version=dg.MetadataValue.url(registry.version_url(version)),
        mlflow_run=dg.MetadataValue.url(registry.run_url(track_training(registry, model))),
    )


@dg.asset(group_name="orientation", deps=[registered_orientation_model], kinds={"html", "mlflow"})
@explained()
def orientation_report(
    workspace: dg.ResourceParam[Workspace], detectors: dg.ResourceParam[Detectors], registry: dg.ResourceParam[Registry]
) -> dg.MaterializeResult:
    """One HTML file with the model's errors, calibration, worst pictures and GradCAM, beside the champion's scores."""
    model = workspace.store.require_current("orientation_model")
    report = build_report(
        detectors, registry, model, register(Orientation(workspace, detectors.compute), registry, model)
    )
    page = f"{registry.run_url(track_training(registry, model))}/artifacts/{FILE}"
    return materialized(report, report=dg.MetadataValue.url(page))
