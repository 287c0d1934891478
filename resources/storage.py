import dagster as dg
from pydantic import Field

from carview.workspace import Workspace


class WorkspaceResource(dg.ConfigurableResource[Workspace]):
    """The settings, the inputs and the store of derived data."""

    home: str | None = Field(default=None, description="The workspace folder. Default: CARVIEW_HOME or ./carview-home.")

    def create_resource(self, context: dg.InitResourceContext) -> Workspace:
        workspace = Workspace.open(self.home)
        workspace.create()
        return workspace
