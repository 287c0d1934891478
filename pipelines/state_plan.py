"""What Dagster should have recorded of the vehicle-state models."""

from assets.reporting import combined_version
from carview.drone.models.lineup import train_models
from carview.drone.models.registration import register
from carview.drone.models.steps import evaluate
from carview.training.device import Compute
from carview.training.registry import Registry
from carview.workspace import Workspace


def state_model_versions(workspace: Workspace, compute: Compute) -> dict[str, str]:
    """The data version of each asset. A workspace that only plans raises `NotBuiltError` if there is work to do."""
    models, registry = train_models(workspace, compute), Registry(workspace)
    evaluations = {name: evaluate(workspace.store, compute, model) for name, model in models.items()}
    for name, model in models.items():
        register(registry, compute, name, model)
    trained = dict.fromkeys(("state_model", "registered_state_model"), combined_version(models))
    return trained | {"state_evaluation": combined_version(evaluations)}
