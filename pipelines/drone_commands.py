"""`carview states`. It imports what it needs."""

from pathlib import Path
from typing import Annotated

import typer

from carview.errors import CarviewError
from carview.progress import console, showing_progress
from pipelines.options import open_workspace

app = typer.Typer()


@app.command()
def states(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", help="A drone's video of traffic.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For tracks.csv, events.csv, the diagram and MOT text.")],
    detections: Annotated[Path | None, typer.Option(metavar="MOT", help="Boxes, in place of the detector.")] = None,
    corrections: Annotated[Path | None, typer.Option(metavar="CSV", help="States to override, as states.csv.")] = None,
    metres_per_pixel: Annotated[
        float | None, typer.Option(min=0.001, max=2, help="At the first frame's centre. By default from the cars.")
    ] = None,
    annotated: Annotated[bool, typer.Option("--video", help="Also write a masked, annotated video.")] = False,
    yolo: Annotated[bool, typer.Option("--yolo", help="Also write a masked frame a second, with labels.")] = False,
) -> None:
    """Track the vehicles of one flight, and give each its place, speed, lane and state in every frame."""
    from carview.detection.detectors import Detectors, RendersOnlyError
    from carview.drone.outputs.writing import write_flight
    from carview.training.device import Compute

    workspace = open_workspace()
    detectors = Detectors(workspace, Compute(workspace.settings.device))
    try:
        with showing_progress():
            summary, notices = write_flight(
                detectors, video, out, detections, corrections, metres_per_pixel, annotated=annotated, yolo=yolo
            )
    except RendersOnlyError as error:
        raise CarviewError(f"{video}: {error}") from error
    print(summary)
    for notice in notices:
        console.print(f"Note: {notice}", style="yellow")
