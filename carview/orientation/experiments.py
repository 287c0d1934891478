"""The paper's experiments: its grid of trainings, and its figures for each."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar, NamedTuple

from carview.dataset.split import too_few_vehicles
from carview.errors import CarviewError
from carview.media.charts import training_curve
from carview.orientation.steps import Orientation
from carview.orientation.tracking import track_evaluation, track_training
from carview.settings import OrientationSettings, Size
from carview.storage.store import Version
from carview.training.device import Compute
from carview.training.registry import Registry
from carview.workspace import Workspace

TITLE = "CFV"
HEADERS = ("model", "start", "augmentation")
FAMILIES = {"resnet": "ResNet", "convnext": "ConvNeXt", "swin": "Swin"}


class Cell(NamedTuple):
    head: str
    family: str
    start: str
    augmentation: str = "weak"

    @property
    def key(self) -> str:
        return "-".join(self)


class Figure(NamedTuple):
    """One number of one of the paper's tables."""

    table: int
    cell: Cell
    metric: str
    published: float
    scored_on: str = "test"
    """Or the name of the paper's evaluation set."""


def _figures() -> Iterator[Figure]:
    starts = list(product(("random", "imagenet"), FAMILIES))
    for (start, family), accuracy in zip(starts, (85.04, 17.27, 84.45, 93.83, 93.83, 93.59), strict=True):
        yield Figure(1, Cell("classification", family, start), "view_accuracy", accuracy / 100)
    regression = {
        ("resnet", "random"): (68.19, 31.23, 48.58),
        ("resnet", "imagenet"): (14.81, 5.89, 7.85),
        ("convnext", "imagenet"): (4.99, 3.58, 3.67),
        ("swin", "imagenet"): (4.69, 4.10, 4.50),
    }
    for (family, start), errors in regression.items():
        for augmentation, error in zip(("none", "weak", "randaugment"), errors, strict=True):
            yield Figure(2, Cell("regression", family, start, augmentation), "cmae", error)
    multi_task = (68.99, 33.25), (16.42, 89.75), (14.68, 89.63), (93.93, 5.57), (93.97, 3.39), (93.93, 3.53)
    for (start, family), (accuracy, error) in zip(starts, multi_task, strict=True):
        yield Figure(3, Cell("multi_task", family, start), "view_head_accuracy", accuracy / 100)
        yield Figure(3, Cell("multi_task", family, start), "cmae", error)
    for name, errors in {"stanford": (17.40, 13.44, 12.12), "autovit": (11.96, 5.99, 5.15)}.items():
        for family, error in zip(FAMILIES, errors, strict=True):
            yield Figure(5, Cell("multi_task", family, "imagenet"), "cmae", error, name)


FIGURES = list(_figures())
TABLES = {1: "classification", 2: "regression", 3: "multi-task", 5: "multi-task, on other datasets"}
CELLS = {figure.cell.key: figure.cell for figure in FIGURES}


def figures_of(tables: Collection[int]) -> list[Figure]:
    return [figure for figure in FIGURES if figure.table in tables]


@dataclass(frozen=True)
class Experiment:
    """One training of the grid, on the current split. It is never registered."""

    workspace: Workspace
    compute: Compute
    cell: Cell
    size: Size
    logged_to: ClassVar[str] = "orientation-experiments"

    @property
    def orientation(self) -> Orientation:
        given, cell, is_reduced = self.workspace.settings.experiments, self.cell, self.size == "reduced"
        usual = self.workspace.settings.orientation.model_dump(include={"seed", "train_on_flagged"})
        reduced = given.model_dump(include={"epochs", "image_size", "batch_size"}) if is_reduced else {}
        choices = {"head": cell.head, "start": cell.start, "augmentation": cell.augmentation}
        settings = OrientationSettings(
            recipe="paper", backbone=getattr(given, cell.family), **choices, **usual, **reduced
        )
        return Orientation(
            self.workspace,
            self.compute,
            settings,
            backbone_setting=f"experiments.{cell.family}",
            most_pictures=given.pictures if is_reduced else None,
        )

    def check(self) -> None:
        if shortage := too_few_vehicles(self.workspace.store.require_current("vehicle_split")):
            raise CarviewError(shortage)
        _ = self.orientation.backbone

    def steps(self) -> list[Version]:
        """The model, then its evaluations. Only Table 5's models meet the evaluation sets."""
        orientation = self.orientation
        model = orientation.train(self.workspace.store.require_current("vehicle_split"), step="experiment_model")
        crosses = any(figure.cell == self.cell for figure in figures_of([5]))
        return [model, orientation.test(model), *([orientation.evaluate_across_datasets(model)] if crosses else [])]

    def scores(self) -> dict[str, dict[str, Any]]:
        return {name: scores for step in self.steps()[1:] for name, scores in step.summary["scores"].items()}

    def rows(self) -> list[dict[str, Any]]:
        return compare([figure for figure in FIGURES if figure.cell == self.cell], {self.cell: self.scores()})

    def curve(self) -> bytes:
        return training_curve(self.steps()[0].table("history"))

    def track(self, registry: Registry, tags: dict[str, str]) -> str:
        """The address of its MLflow run."""
        model, *evaluations = self.steps()
        tags = {**tags, "mlflow.runName": f"{self.cell.key}-{self.size}"}
        run = track_training(registry, model, tags, experiment=self.logged_to)
        for evaluation in evaluations:
            track_evaluation(registry, model, evaluation, experiment=self.logged_to)
        return registry.run_url(run)


def compare(figures: list[Figure], scores: dict[Cell, dict[str, dict[str, Any]]]) -> list[dict[str, Any]]:
    """A row for each figure with ours beside it, and one for each evaluation set that the paper has no figure for.

    `ours` is None where the training failed, or no evaluation set has the paper's set in its name.
    """
    rows, unmatched = [], {(cell, name) for cell in scores for name in scores[cell] if name.startswith("evaluation/")}

    def add(table: int, cell: Cell, metric: str, name: str, published: float | None) -> None:
        ours = scores.get(cell, {}).get(name, {}).get(metric)
        place = {"study": "cfv", "table": table, **cell._asdict()}
        rows.append({**place, "set": name, "metric": metric, "ours": ours, "paper": published})

    for table, cell, metric, published, scored_on in figures:
        alike = sorted(name for own, name in unmatched if own == cell and table == 5 and scored_on in name.casefold())
        for name in alike or [scored_on]:
            unmatched.discard((cell, name))
            add(table, cell, metric, name, published)
    for cell, name in sorted(unmatched) if any(figure.table == 5 for figure in figures) else ():
        add(5, cell, "cmae", name, None)
    return rows


def row_labels(row: dict[str, Any]) -> list[str]:
    """What stands under `HEADERS`."""
    return [FAMILIES[row["family"]], row["start"], row["augmentation"]]
