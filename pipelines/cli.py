"""The `carview` command. Each subcommand imports what it needs, so that `--help` answers at once."""

import io
import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from carview.errors import CarviewError
from carview.progress import console, showing_progress
from carview.training.device import explaining_full_gpu
from pipelines import drone_commands, model_commands, privacy_commands
from pipelines.options import AsJson, open_workspace

app = typer.Typer(
    help="From walk-around and drone videos of cars to anonymized datasets and registered models.\n\n"
    "The workspace is CARVIEW_HOME, or ./carview-home.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
Inputs = Annotated[str | None, typer.Option(metavar="PLACE", help="A folder or s3:// URL of inputs.")]


class Stage(StrEnum):
    dataset = "dataset"
    model = "model"


class ExportFormat(StrEnum):
    cfv = "cfv"
    crops = "crops"
    onnx = "onnx"


@app.command()
def demo() -> None:
    """Render sample videos and run the whole graph on them, in a workspace of its own."""
    from pipelines.demo import run_demo

    raise typer.Exit(0 if run_demo() else 1)


@app.command()
def init() -> None:
    """Create a workspace with a commented carview.toml."""
    workspace = open_workspace()
    workspace.create()
    print(f"Workspace: {workspace.home}\nSettings:  {workspace.home / 'carview.toml'}")
    print(
        f"Put videos and key_angles.csv in {workspace.inputs / 'walkarounds'}, or drone videos beside it in flights/."
    )
    print("Then use `carview run`.")


@app.command()
def doctor(inputs: Inputs = None) -> None:
    """Try each model, the device and the storage once, and say what to fix."""
    from carview.doctor import examine

    workspace, is_fine = open_workspace(inputs), True
    workspace.create()
    for finding in examine(workspace):
        print(f"{'ok ' if finding.is_fine else 'FIX'}  {finding.subject}: {finding.message}", flush=True)
        is_fine &= finding.is_fine
    raise typer.Exit(0 if is_fine else 1)


@app.command()
def run(
    inputs: Inputs = None,
    until: Annotated[Stage, typer.Option(help="The last stage to bring up to date.")] = Stage.model,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the work, and do none of it.")] = False,
    allow_removal: Annotated[
        bool, typer.Option("--allow-removal", help="Accept that all the inputs of one kind are gone.")
    ] = False,
) -> None:
    """Bring every asset up to date. Later commands remember --inputs."""
    from carview.detection.detectors import Detectors
    from carview.training.device import Compute
    from pipelines.printing import print_report
    from pipelines.run import Runner

    workspace = open_workspace(inputs)
    runner = Runner(Detectors(workspace, Compute(workspace.settings.device)), until is Stage.dataset, allow_removal)
    console.print(f"Inputs: {workspace.inputs}")
    if dry_run:
        print("\n".join(runner.dry_run()) or "Everything is up to date.")
        return
    with showing_progress():
        report = runner.run()
    print_report(workspace, report)
    raise typer.Exit(1 if report.errors else 0)


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show each input's state, the dataset and the champion."""
    from carview.status import workspace_status
    from pipelines.printing import print_outcome, print_sources

    found = workspace_status(open_workspace(must_exist=True))
    if as_json:
        print(json.dumps(found, indent=1))
    else:
        print_sources(found)
        print_outcome(found)


@app.command()
def angles(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", help="A walk-around or turntable video.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV of frame, time and angle.")],
    keys: Annotated[Path | None, typer.Option(metavar="CSV", help="Key angles. One is enough.")] = None,
    details: Annotated[bool, typer.Option("--details", help="Add each label's uncertainty and origin.")] = False,
) -> None:
    """Give every frame of one video its angle. Without keys, the champion finds the front."""
    from carview.storage.places import write_whole
    from carview.walkaround.one_video import label_video

    if any(out.resolve() == given.resolve() for given in (video, keys) if given) or out.is_dir():
        raise CarviewError(
            f"{out} is {'a folder' if out.is_dir() else 'one of the inputs'}. Name another file with --out."
        )
    with showing_progress():
        found = label_video(open_workspace(), video, keys)
    table = found.table if details else found.table.select("frame", "time", "angle")
    write_whole(out, table.write_csv(float_precision=3).encode())
    print(found.describe(), f"Wrote {out}")
    for notice in found.notices:
        console.print(f"Note: {notice}", style="yellow")
    for advice in found.capture.summary["advice"]:
        console.print(f"Advice: {advice}")


@app.command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="Port of the Dagster UI.")] = 3000) -> None:
    """Start the Dagster UI and daemon, and the MLflow UI."""
    from pipelines.ui import serve_ui

    serve_ui(open_workspace(), port)


@app.command()
def export(
    out: Annotated[str, typer.Option(metavar="DIR", help="A folder or s3:// URL, which for a dataset must be empty.")],
    layout: Annotated[ExportFormat, typer.Option("--format", help="What to write.")] = ExportFormat.cfv,
    version: Annotated[int | None, typer.Option(help="For onnx: this model version in place of the champion.")] = None,
) -> None:
    """Write a dataset, masked and without held pictures, of angles (cfv) or states (crops), or the champion (onnx)."""
    from carview.storage.places import locate

    workspace, place = open_workspace(), locate(out, Path.cwd())
    if layout is ExportFormat.onnx:
        from carview.orientation.onnx_export import export_onnx
        from carview.training.registry import Registry

        print(f"Exported {export_onnx(Registry(workspace), place, version)}")
        return
    if version is not None:
        raise typer.BadParameter("It names a model, so it needs --format onnx.", param_hint="--version")
    from carview.dataset.export import export_cfv
    from carview.detection.detectors import Detectors
    from carview.drone.outputs.crop_export import export_crops
    from carview.training.device import Compute

    with showing_progress():
        if layout is ExportFormat.crops:
            result = export_crops(Detectors(workspace, Compute(workspace.settings.device)), place)
        else:
            result = export_cfv(workspace.store, place)
    print(
        f"Exported {result.exported:,} images of dataset {result.dataset_version} to {out}; {result.held:,} are held."
    )
    for notice in result.notices:
        console.print(f"Note: {notice}", style="yellow")


app.add_typer(drone_commands.app)
app.add_typer(model_commands.app)
app.add_typer(privacy_commands.app)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with explaining_full_gpu():
            app()
    except (CarviewError, OSError) as error:
        console.print(f"Error: {error}", style="red")
        sys.exit(1)
