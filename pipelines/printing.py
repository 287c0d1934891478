"""A workspace's status, and a run's outcome, as text."""

import sys
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table

from carview.drone.models import MODEL_NAMES
from carview.orientation.metrics import describe
from carview.progress import console
from carview.status import outcome_status, video_notices
from carview.workspace import Workspace

if TYPE_CHECKING:
    from pipelines.run import Report

# As wide as the text needs when it goes to a file or a pipe.
_output = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
_output.width = _output.width if _output.is_terminal else 200
_KINDS = {
    "videos": "walkarounds",
    "photo_sets": "photos",
    "evaluation_sets": "evaluation",
    "flights": "flights",
    "crops": "crops",
    "detectors": "detectors",
}


def print_report(workspace: Workspace, report: "Report") -> None:
    if not report.ran:
        print("Everything is up to date.")
    print_outcome(outcome_status(workspace))
    print_faults(report)


def print_outcome(status: dict[str, Any]) -> None:
    """The datasets and models. A workspace that has only flights is not told of walk-arounds."""
    models = dict(status["models"])
    orientation, states = models.pop("orientation"), {name: models.pop(name) for name in MODEL_NAMES if name in models}
    if status["dataset"] or not status["state_dataset"]:
        _print_orientation(status["dataset"], orientation)
    if status["state_dataset"]:
        _print_states(status["state_dataset"], states)
    _print_detectors(models)


def print_faults(report: "Report") -> None:
    sys.stdout.flush()
    for notice in dict.fromkeys(report.notices):
        console.print(f"Note: {notice}", style="yellow")
    for error in abridged(report.errors):
        console.print(f"Error: {error}", style="red")


def print_sources(status: dict[str, Any]) -> None:
    _output.print(f"Inputs: {status['inputs']}")
    table = Table("source", "state", "images", "held", box=None, pad_edge=False)
    errors, remarks = [], []
    for key, folder in _KINDS.items():
        for source in status[key]:
            counts = (f"{source[column]:,}" if column in source else "" for column in ("images", "held"))
            table.add_row(f"{folder}/{source['name']}", source["state"], *counts)
            errors += source["errors"]
            remarks += [f"Note: {line}" for line in video_notices(source["name"], source)]
            remarks += [f"Advice: {source['name']}: {line}" for line in source.get("advice", [])]
    _output.print(table if table.row_count else "No videos, photo sets or flights.")
    for line in abridged(sorted(remarks, key=lambda line: not line.startswith("Note"))):
        _output.print(line)
    for line in abridged(list(dict.fromkeys(errors))):
        _output.print(f"Error: {line}")


def _print_orientation(dataset: dict[str, Any] | None, champion: dict[str, Any] | None) -> None:
    if not dataset:
        _output.print("Dataset: none yet")
    else:
        vehicles = ", ".join(f"{count:,} {split}" for split, count in dataset["vehicles"].items())
        images = f"{dataset['images']:,} images, {dataset['held']:,} held from export"
        _output.print(f"Dataset {dataset['version']}: {images}; vehicles: {vehicles}")
    if not champion:
        _output.print("Orientation model: none yet")
        return
    is_behind = dataset and champion["dataset"] != dataset["version"]
    trained_on = f", trained on dataset {champion['dataset']}" if is_behind else ""
    _output.print(f"Orientation model: version {champion['version']} is champion{trained_on}")
    if challenger := champion["challenger"]:
        _output.print(f"Version {challenger['version']} is challenger. {challenger['reason']}")
    elif champion["held"]:
        _output.print("It is held there, until `carview rollback --release`.")
    table = Table(box=None, pad_edge=False, caption="In brackets: 95% intervals over vehicles", caption_justify="left")
    by_collection = [name for name in champion["scores"] if name.startswith("test/")]
    for name, scores in champion["scores"].items():
        # The only collection would repeat the row for the whole test set.
        if by_collection == [name]:
            continue
        cells = {"set": name, "images": f"{scores['pictures']:,}", **describe(scores)}
        for header in () if table.columns else cells:
            table.add_column(header, overflow="fold")
        table.add_row(*cells.values())
    _output.print(table)


def _print_states(dataset: dict[str, Any], champions: dict[str, Any]) -> None:
    sizes = ", ".join(f"{sum(counts.values()):,} {split}" for split, counts in dataset["splits"].items())
    _output.print(f"Dataset of states {dataset['version']}: {dataset['images']:,} crops; {sizes}")
    for name, champion in champions.items():
        test = champion["scores"].get("test")
        scores = (
            test
            and f"; on {test['pictures']:,} test crops accuracy {test['accuracy']:.1%}, macro-F1 {test['macro_f1']:.3f}"
        )
        _output.print(f"{name}: version {champion['version']} is champion{scores or ''}")
        if challenger := champion["challenger"]:
            _output.print(f"  Version {challenger['version']} is challenger. {challenger['reason']}")


def _print_detectors(models: dict[str, Any]) -> None:
    for name, model in models.items():
        scores = "; ".join(
            f"{split} mAP50 {own['mAP50']:.3f}, mAP50-95 {own['mAP50-95']:.3f}"
            for split, own in model["scores"].items()
        )
        _output.print(f"{name}: version {model['version']}; {scores}")
        if model["used_by"]:
            _output.print(f"  In use as {' and '.join(model['used_by'])}")
        else:
            _output.print(f"  To use it, give a setting in [detectors] the value {model['uri']}")


def print_experiments(rows: list[dict[str, Any]]) -> None:
    """The rows of either paper's `compare`, as its tables."""
    from carview.drone.models import experiments as vsnet
    from carview.orientation import experiments as cfv

    for (study, number), group in groupby(rows, key=itemgetter("study", "table")):
        paper = vsnet if study == "vsnet" else cfv
        _output.print(f"\n{paper.TITLE}, Table {number}: {paper.TABLES[number]}")
        table = Table(*paper.HEADERS, "set", "metric", box=None, pad_edge=False)
        for header in ("ours", "paper"):
            table.add_column(header, justify="right")
        for row in group:
            metric, form = ("CMAE", "{:.2f}°") if row["metric"] == "cmae" else ("accuracy", "{:.2%}")
            figures = ("–" if row[column] is None else form.format(row[column]) for column in ("ours", "paper"))
            table.add_row(*paper.row_labels(row), row["set"], metric, *figures)
        _output.print(table)


def abridged(messages: list[str], most: int = 40) -> list[str]:
    rest = len(messages) - most
    return [*messages[:most], f"{rest:,} more, which `carview status --json` lists."] if rest > 1 else messages
