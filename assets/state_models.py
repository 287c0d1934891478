"""The vehicle-state models: trained, scored and registered. Crops are unmasked, so none is shown."""

from typing import Any

import dagster as dg

from assets.reporting import combined_version, explained, picture, table
from carview.drone.models.charts import confusion_chart, training_curve
from carview.drone.models.lineup import current_models, lineup_notices, train_models
from carview.drone.models.metrics import describe
from carview.drone.models.registration import register
from carview.drone.models.steps import evaluate
from carview.drone.models.tracking import track_evaluation, track_training
from carview.storage.store import Version
from carview.training.device import Compute
from carview.training.promotion import REASON_TAG
from carview.training.registry import Registry
from carview.workspace import Workspace


def _result(versions: dict[str, Version], by_model: dict[str, dict[str, Any]], **shared: Any) -> dg.MaterializeResult:
    own = {f"{name}/{key}": value for name, metadata in by_model.items() for key, value in metadata.items()}
    shown = {key: value for key, value in (shared | own).items() if value is not None}
    return dg.MaterializeResult(data_version=dg.DataVersion(combined_version(versions)), metadata=shown)


@dg.asset(group_name="vehicle_states", deps=["state_split"], kinds={"pytorch", "mlflow"})
@explained()
def state_model(
    context: dg.AssetExecutionContext,
    workspace: dg.ResourceParam[Workspace],
    compute: dg.ResourceParam[Compute],
    registry: dg.ResourceParam[Registry],
) -> dg.MaterializeResult:
    """A network for clips and one for single pictures, each at its best epoch on the validation crops."""
    models, metadata = train_models(workspace, compute), {}
    for name, model in models.items():
        run = track_training(registry, name, model, {"dagster.run_id": context.run.run_id})
        curve = picture(training_curve(model.table("history")))
        metadata[name] = {**model.summary, "curve": curve, "mlflow_run": dg.MetadataValue.url(registry.run_url(run))}
    notices = lineup_notices(workspace.store.require_current("state_split"))
    return _result(models, metadata, notices=" ".join(notices) or None)


@dg.asset(group_name="vehicle_states", deps=[state_model], kinds={"pytorch", "mlflow"})
@explained()
def state_evaluation(
    workspace: dg.ResourceParam[Workspace], compute: dg.ResourceParam[Compute], registry: dg.ResourceParam[Registry]
) -> dg.MaterializeResult:
    """Each model's agreement with the test crops' labels, with 95% intervals over vehicles."""
    evaluations, metadata, rows = {}, {}, []
    for name, model in current_models(workspace.store).items():
        evaluations[name] = evaluation = evaluate(workspace.store, compute, model)
        scores, run = evaluation.summary["scores"]["test"], track_evaluation(registry, name, model, evaluation)
        rows.append({"model": name, "crops": scores["pictures"], **describe(scores)})
        metadata[name] = {
            **{metric: scores[metric] for metric in ("accuracy", "macro_f1")},
            "confusion": picture(confusion_chart(scores["confusion"])),
            "mlflow_run": dg.MetadataValue.url(registry.run_url(run)),
        }
    return _result(evaluations, metadata, scores=table(rows))


@dg.asset(group_name="vehicle_states", deps=[state_evaluation], kinds={"mlflow"})
@explained()
def registered_state_model(
    workspace: dg.ResourceParam[Workspace], compute: dg.ResourceParam[Compute], registry: dg.ResourceParam[Registry]
) -> dg.MaterializeResult:
    """Each model's version in the MLflow registry. `champion` if it is no worse on validation, else `challenger`."""
    models, metadata = current_models(workspace.store), {}
    for name, model in models.items():
        version = register(registry, compute, name, model)
        metadata[name] = {
            "version": int(version.version),
            "alias": ", ".join(version.aliases) or None,
            "reason": version.tags.get(REASON_TAG),
            "model_uri": f"models:/{name}/{version.version}",
            "mlflow_version": dg.MetadataValue.url(registry.version_url(version)),
        }
    return _result(models, metadata)
