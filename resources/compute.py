import dagster as dg

from carview.training.device import Compute
from carview.workspace import Workspace


class ComputeResource(dg.ConfigurableResource[Compute]):
    """CUDA, Apple's GPU or the CPU, as the setting `device` says."""

    workspace: dg.ResourceDependency[Workspace]

    def create_resource(self, context: dg.InitResourceContext) -> Compute:
        return Compute(self.workspace.settings.device)
