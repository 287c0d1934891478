import dagster as dg

from carview.training.registry import Registry
from carview.workspace import Workspace


class RegistryResource(dg.ConfigurableResource[Registry]):
    """MLflow: the workspace's own database, or the server in the setting `mlflow.tracking_uri`."""

    workspace: dg.ResourceDependency[Workspace]

    def create_resource(self, context: dg.InitResourceContext) -> Registry:
        return Registry(self.workspace)
