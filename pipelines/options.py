"""What the commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

from carview.errors import CarviewError

if TYPE_CHECKING:
    from carview.workspace import Workspace

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def open_workspace(inputs: str | None = None, *, must_exist: bool = False) -> "Workspace":
    from carview.workspace import Workspace

    workspace = Workspace.open(inputs=inputs)
    if must_exist and not workspace.exists:
        raise CarviewError(f"{workspace.home} is not a workspace. Set CARVIEW_HOME, or create it with `carview init`.")
    return workspace
