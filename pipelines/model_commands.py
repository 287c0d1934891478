"""The commands that use, compare and choose orientation models. Each imports what it needs."""

import json
import sys
from dataclasses import asdict
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from carview.errors import InputError
from carview.progress import console, showing_progress, track
from pipelines.options import AsJson, open_workspace

if TYPE_CHECKING:
    from carview.orientation.predictor import Prediction

app = typer.Typer()


class GridSize(StrEnum):
    full = "full"
    reduced = "reduced"


class PaperTable(StrEnum):
    classification = "1"
    regression = "2"
    multi_task = "3"
    other_datasets = "5"


class Family(StrEnum):
    resnet = "resnet"
    convnext = "convnext"
    swin = "swin"


@app.command()
def predict(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of photos.")],
    as_json: AsJson = False,
    each_car: Annotated[bool, typer.Option("--each-car", help="Answer for every car that is detected.")] = False,
    draw: Annotated[bool, typer.Option("--draw", help="Write a masked copy with arrows.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Write a masked copy with GradCAM.")] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the copies. Doubtful ones go to DIR-held.")] = Path(
        "predictions"
    ),
) -> None:
    """Give each photo its angle, its view and a 90% interval, by the champion."""
    from carview.detection.detectors import Detectors
    from carview.media.folders import find_photos
    from carview.orientation.versions import load_champion
    from carview.training.registry import Registry

    photos, errors = find_photos(paths)
    workspace, is_fine = open_workspace(), True
    predictor = load_champion(Registry(workspace))
    # Only now, so that a workspace without a champion says so before torch is loaded.
    from carview.orientation.annotation import Annotator

    annotator = Annotator(predictor, Detectors(workspace, predictor.compute), each_car, draw, explain, out)
    with showing_progress(enabled=not sys.stdout.isatty()):
        for answer in chain(errors, track(annotator.annotate(photos), "Predicting", len(photos))):
            if isinstance(answer, InputError):
                console.print(f"Error: {answer}", style="red")
                is_fine = False
                continue
            for prediction in answer.predictions:
                print(json.dumps(asdict(prediction)) if as_json else _line(prediction))
            if not answer.predictions:
                console.print(f"Note: no car was found in {answer.image}.", style="yellow")
            for file in answer.files:
                doubt = f" A plate may still show in it ({answer.flag})." if answer.flag else ""
                console.print(f"Wrote {file}.{doubt}", style="yellow" if answer.flag else None)
    raise typer.Exit(0 if is_fine else 1)


def _line(prediction: "Prediction") -> str:
    box = getattr(prediction, "box", None)
    place = f" at {', '.join(f'{end:.0f}' for end in box)}" if box else ""
    return f"{prediction.angle:5.1f}° ± {prediction.interval:<5.1f} {prediction.view:<12} {prediction.image}{place}"


@app.command()
def report(out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML file.")] = Path("report.html")) -> None:
    """Write the latest model's report. Every version's is in its MLflow run."""
    from carview.orientation.report.step import FILE, STEP
    from carview.storage.places import write_whole

    latest = open_workspace().store.require_current(STEP)
    write_whole(out, latest.read(FILE))
    print(f"Wrote the report of version {latest.summary['version']} to {out}")


@app.command()
def rollback(
    to: Annotated[int | None, typer.Option(metavar="VERSION", help="Any version, a later one too.")] = None,
    release: Annotated[bool, typer.Option("--release", help="End the hold, so that new versions compete.")] = False,
) -> None:
    """Make the previous champion the champion again, and hold it there."""
    from carview.orientation import MODEL_NAME
    from carview.training.promotion import Promotion
    from carview.training.registry import Registry

    if release and to is not None:
        raise typer.BadParameter("Give either --to or --release.")
    promotion = Promotion(Registry(open_workspace(must_exist=True)), MODEL_NAME)
    if not release:
        print(f"Version {promotion.roll_back(to).version} is champion, until `carview rollback --release`.")
    elif promotion.release():
        print("Released. The next run judges the latest model against the champion.")
    else:
        print("No version is held.")


@app.command()
def experiments(
    tables: Annotated[list[PaperTable] | None, typer.Option("--table", help="Only this table. Repeatable.")] = None,
    models: Annotated[list[Family] | None, typer.Option("--model", help="Only this model's rows. Repeatable.")] = None,
    size: Annotated[GridSize | None, typer.Option(help="By default the setting experiments.size.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run the orientation paper's experiments on the current dataset, and print our figures beside its own."""
    from carview.detection.detectors import Detectors
    from carview.orientation.experiments import compare, figures_of
    from carview.training.device import Compute
    from pipelines.printing import print_experiments, print_faults
    from pipelines.run import Runner

    workspace = open_workspace(must_exist=True)
    figures = [
        figure
        for figure in figures_of(list(map(int, tables or PaperTable)))
        if figure.cell.family in (models or Family)
    ]
    cells = list(dict.fromkeys(figure.cell for figure in figures))
    chosen = size.value if size else workspace.settings.experiments.size
    console.print(f"{len(cells)} trainings at {chosen} size. The paper's figures are at full size, on its own data.")
    with showing_progress():
        runner = Runner(Detectors(workspace, Compute(workspace.settings.device)))
        outcome, scores = runner.run_experiments(cells, chosen)
    rows = compare(figures, scores)
    if as_json:
        print(json.dumps(rows, indent=1))
    else:
        print_experiments(rows)
    print_faults(outcome)
    raise typer.Exit(1 if outcome.errors else 0)


@app.command()
def tune(trials: Annotated[int, typer.Option(min=1, help="Trainings to try.")] = 20) -> None:
    """Search for the learning rate, weight decay and batch size with the least error on validation."""
    from carview.orientation.tuning import Search, best_trial
    from carview.storage.space import explaining_full_disk
    from carview.training.device import Compute
    from carview.training.registry import Registry

    workspace, finished = open_workspace(must_exist=True), []
    with showing_progress(), explaining_full_disk(*workspace.written_places):
        for trial in track(
            Search(Registry(workspace), Compute(workspace.settings.device)).run(trials), "Trials", trials
        ):
            outcome = "diverged" if trial.validation_cmae is None else f"{trial.validation_cmae:.3f}°"
            console.print(f"Trial {trial.number}: {outcome} with {', '.join(_assignments(trial.values))}")
            finished.append(trial)
    best = best_trial(finished)
    print(f"# Trial {best.number} is best, with {best.validation_cmae:.3f}° on validation. For carview.toml:")
    print("[orientation]", *_assignments(best.values), sep="\n")


def _assignments(values: dict[str, float]) -> list[str]:
    return [f"{name} = {value}" for name, value in values.items()]
