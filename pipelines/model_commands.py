"""The commands that use, compare and choose models. Each imports what it needs."""

import json
import sys
from dataclasses import asdict
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from carview.drone.models import CLIP_MODEL, STILL_MODEL
from carview.errors import CarviewError, InputError
from carview.orientation import MODEL_NAME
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
    soft_labels = "4"
    other_datasets = "5"


class Family(StrEnum):
    resnet = "resnet"
    convnext = "convnext"
    swin = "swin"
    vsnet = "vsnet"
    drn = "drn"


class Paper(StrEnum):
    cfv = "cfv"
    vsnet = "vsnet"


class ModelName(StrEnum):
    orientation = MODEL_NAME
    clips = CLIP_MODEL
    stills = STILL_MODEL


_SPLITS = {Paper.cfv: "vehicle_split", Paper.vsnet: "state_split"}


@app.command()
def predict(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of photos.")],
    as_json: AsJson = False,
    states: Annotated[bool, typer.Option("--states", help="Give drone crops their vehicle's state instead.")] = False,
    each_car: Annotated[bool, typer.Option("--each-car", help="Answer for every car that is detected.")] = False,
    draw: Annotated[bool, typer.Option("--draw", help="Write a masked copy with arrows.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Write a masked copy with GradCAM.")] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the copies. Doubtful ones go to DIR-held.")] = Path(
        "predictions"
    ),
) -> None:
    """Give each photo its angle, its view and a 90% interval, by the champion."""
    if states and (each_car or draw or explain):
        raise typer.BadParameter("It takes none of --each-car, --draw and --explain.", param_hint="--states")
    if states:
        raise typer.Exit(0 if _predict_states(paths, as_json) else 1)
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


def _predict_states(paths: list[Path], as_json: bool) -> bool:
    """Whether every crop had an answer."""
    from carview.drone.models.champions import load_champion
    from carview.media.folders import find_photos
    from carview.training.registry import Registry

    crops, errors = find_photos(paths)
    classifier, is_fine = load_champion(Registry(open_workspace()), STILL_MODEL), True
    with showing_progress(enabled=not sys.stdout.isatty()):
        for answer in chain(errors, track(classifier.classify(crops), "Classifying", len(crops))):
            if isinstance(answer, InputError):
                console.print(f"Error: {answer}", style="red")
                is_fine = False
            elif as_json:
                print(json.dumps(asdict(answer)))
            else:
                print(f"{answer.state:<11} {answer.confidence:4.0%} {answer.image}")
    return is_fine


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
    model: Annotated[ModelName, typer.Argument(help="The registered model.")] = ModelName.orientation,
    to: Annotated[int | None, typer.Option(metavar="VERSION", help="Any version, a later one too.")] = None,
    release: Annotated[bool, typer.Option("--release", help="End the hold, so that new versions compete.")] = False,
) -> None:
    """Make the previous champion the champion again, and hold it there."""
    from carview.training.promotion import Promotion
    from carview.training.registry import Registry

    if release and to is not None:
        raise typer.BadParameter("Give either --to or --release.")
    promotion = Promotion(Registry(open_workspace(must_exist=True)), model.value)
    if not release:
        print(f"Version {promotion.roll_back(to).version} is champion, until `carview rollback {model} --release`.")
    elif promotion.release():
        print("Released. The next run judges the latest model against the champion.")
    else:
        print("No version is held.")


@app.command()
def experiments(
    papers: Annotated[list[Paper] | None, typer.Option("--paper", help="By default, each with a dataset.")] = None,
    tables: Annotated[list[PaperTable] | None, typer.Option("--table", help="Only this table. Repeatable.")] = None,
    models: Annotated[list[Family] | None, typer.Option("--model", help="Only this model's rows. Repeatable.")] = None,
    size: Annotated[GridSize | None, typer.Option(help="By default the setting experiments.size.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run the papers' experiments on the current datasets, and print our figures beside their own."""
    from carview.detection.detectors import Detectors
    from carview.drone.models import experiments as vsnet
    from carview.orientation import experiments as cfv
    from carview.training.device import Compute
    from pipelines.printing import print_experiments, print_faults
    from pipelines.run import Runner

    workspace = open_workspace(must_exist=True)
    papers = papers or [paper for paper, split in _SPLITS.items() if workspace.store.current(split)]
    if not papers:
        raise CarviewError(f"{workspace.home} has no dataset yet. Run `carview run`, or check CARVIEW_HOME.")
    numbers, families = list(map(int, tables or PaperTable)), models or list(Family)
    angles = [each for each in cfv.figures_of(numbers) if Paper.cfv in papers and each.cell.family in families]
    states = [each for each in vsnet.figures_of(numbers) if Paper.vsnet in papers and each.cell.family in families]
    keys = list(dict.fromkeys([each.cell.key for each in angles] + [each.cell.key for each in states]))
    if not keys:
        raise typer.BadParameter(f"No row of {' or '.join(papers)} has that table and model.")
    chosen = size.value if size else workspace.settings.experiments.size
    console.print(f"{len(keys)} trainings at {chosen} size. A paper's figures are at full size, on its own data.")
    with showing_progress():
        runner = Runner(Detectors(workspace, Compute(workspace.settings.device)))
        outcome, scores = runner.run_experiments(keys, chosen)
    rows = cfv.compare(angles, {cell: scores[key] for key, cell in cfv.CELLS.items() if key in scores})
    rows += vsnet.compare(states, {cell: scores[key] for key, cell in vsnet.CELLS.items() if key in scores})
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
