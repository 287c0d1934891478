import dagster as dg

from carview.detection.detectors import Detectors
from carview.training.device import Compute
from carview.workspace import Workspace


class DetectorsResource(dg.ConfigurableResource[Detectors]):
    """The plate and vehicle detectors that the settings name."""

    workspace: dg.ResourceDependency[Workspace]
    compute: dg.ResourceDependency[Compute]

    def create_resource(self, context: dg.InitResourceContext) -> Detectors:
        return Detectors(self.workspace, self.compute)
