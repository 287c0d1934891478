"""The commands that mask files and record reviews. Each imports what it needs."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from carview.errors import InputError
from carview.progress import console, showing_progress
from pipelines.options import AsJson, open_workspace

if TYPE_CHECKING:
    from carview.dataset.review import Review
    from carview.privacy.decisions import Decision

app = typer.Typer()
review_app = typer.Typer(help="Settle flags and correct masks. The next run applies it.", no_args_is_help=True)
app.add_typer(review_app, name="review")

_PICTURE = "A frame as VIDEO@FRAME, a photo as SET/IMAGE, or an exported file."


@app.command()
def anonymize(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, videos, or folders of them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the copies. Doubtful photos go to DIR-held.")],
    allow_missing_plate: Annotated[
        bool, typer.Option("--allow-missing-plate", help="Do not doubt a vehicle on which no plate is found.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write copies with plates and faces masked, and without metadata or sound."""
    from carview.anonymize.files import Anonymizer
    from carview.detection.detectors import Detectors
    from carview.training.device import Compute

    workspace, is_fine = open_workspace(), True
    anonymizer = Anonymizer(Detectors(workspace, Compute(workspace.settings.device)), out, allow_missing_plate)
    results = []
    with showing_progress():
        for result in anonymizer.anonymize(paths):
            if isinstance(result, InputError):
                console.print(f"Error: {result}", style="red")
                is_fine = False
                continue
            results.append(result)
            print(json.dumps(asdict(result)) if as_json else result.describe(), flush=True)
    if results:
        held, blanked = sum(bool(each.flag) for each in results), sum(each.blanked_frames for each in results)
        total = f"{len(results):,} masked, of which {held:,} are held; {blanked:,} video frames are blanked."
        print(total, file=sys.stderr if as_json else sys.stdout, flush=True)
        for notice in anonymizer.notices():
            console.print(f"Note: {notice}", style="yellow")
    raise typer.Exit(0 if is_fine else 1)


@review_app.command("list")
def list_spans(as_json: AsJson = False) -> None:
    """Show the flagged spans, and the decisions that stand."""
    review = _review()
    spans, unmatched = [span.describe() for span in review.spans], {each.id for each in review.unmatched()}
    if as_json:
        taken = [{**each.model_dump(mode="json"), "is_unmatched": each.id in unmatched} for each in review.decisions()]
        print(json.dumps({"spans": spans, "decisions": taken}, indent=1))
        return
    for span in spans:
        place = f", {span['pictures']} frames in {span['frames']} ({span['seconds']} s)" if span["frames"] else ""
        print(f"Span {span['span']}: {span['name']}{place}: {span['reason']}")
    if not spans:
        print("Nothing is flagged.")
    for each in review.decisions():
        print(f"{_line(each)}{', which matches nothing' * (each.id in unmatched)}")


@review_app.command()
def clear(spans: Annotated[list[str], typer.Argument(metavar="SPAN...")]) -> None:
    """Let flagged pictures leave, with their masks."""
    review = _review()
    for span in spans:
        print(_line(review.clear(span)))


@review_app.command()
def drop(names: Annotated[list[str], typer.Argument(metavar="SPAN|PICTURE...", help=_PICTURE)]) -> None:
    """Take pictures out of the dataset."""
    review = _review()
    for name in names:
        print(_line(review.drop(name)))


@review_app.command()
def mask(
    picture: Annotated[str, typer.Argument(metavar="PICTURE", help=_PICTURE)],
    box: Annotated[
        tuple[float, float, float, float] | None, typer.Option(metavar="X1 Y1 X2 Y2", help="In pixels.")
    ] = None,
    instead_of: Annotated[
        tuple[float, float] | None, typer.Option(metavar="X Y", help="A point on a mask to remove from this picture.")
    ] = None,
    face: Annotated[bool, typer.Option("--face", help="The box holds a face and not a plate.")] = False,
) -> None:
    """Add, move or remove a mask. In a video, a new one is carried to the frames before and after."""
    from carview.detection.boxes import Box

    print(_line(_review().mask(picture, box and Box(*box), "face" if face else "plate", instead_of)))


@review_app.command()
def undo(decision: Annotated[str, typer.Argument(metavar="DECISION")]) -> None:
    """Take a decision back."""
    print(_line(_review().undo(decision)))


def _review() -> "Review":
    from carview.dataset.review import Review

    return Review(open_workspace(must_exist=True))


def _line(decision: "Decision") -> str:
    what = " ".join(filter(None, (decision.action, decision.flag, decision.undoes)))
    return f"Decision {decision.id}: {what} for {decision.name}, by {decision.who} on {decision.when:%Y-%m-%d}"
