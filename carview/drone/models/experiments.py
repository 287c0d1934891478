"""The VSNet paper's experiments: its trainings, and its accuracy for each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

from carview.drone import CROP_SIDE
from carview.drone.models.charts import training_curve
from carview.drone.models.design import Design, paper_design
from carview.drone.models.steps import evaluate, require_crops, train
from carview.drone.models.tracking import track_evaluation, track_training
from carview.settings import Size
from carview.storage.store import Version
from carview.training.device import Compute
from carview.training.registry import Registry
from carview.workspace import Workspace

TITLE = "VSNet"
HEADERS = ("model", "mosaic", "colour", "alpha")
TABLES = {3: "networks and augmentation", 4: "the soft labels' alpha"}


class Cell(NamedTuple):
    network: str
    colour: bool = False
    smoothing: float | None = None
    """None trains without mosaics."""

    @property
    def key(self) -> str:
        mosaic = "" if self.smoothing is None else f"-mosaic-{self.smoothing}"
        return f"{self.network}{'-colour' * self.colour}{mosaic}"

    @property
    def family(self) -> str:
        return self.network.partition("_")[0]


class Figure(NamedTuple):
    table: int
    cell: Cell
    percent: float


FIGURES = [
    Figure(3, Cell("drn_c_26"), 89.62),
    Figure(3, Cell("drn_c_42"), 81.78),
    Figure(3, Cell("drn_d_22"), 87.69),
    Figure(3, Cell("drn_d_38"), 86.49),
    Figure(3, Cell("drn_d_54"), 89.26),
    Figure(3, Cell("vsnet"), 72.85),
    Figure(3, Cell("vsnet", True), 79.73),
    Figure(3, Cell("vsnet", False, 0.7), 81.25),
    Figure(3, Cell("vsnet", True, 0.7), 83.41),
    *(
        Figure(4, Cell("vsnet", True, smoothing), percent)
        for smoothing, percent in {0.3: 79.62, 0.4: 81.73, 0.5: 83.12, 0.6: 82.57, 0.7: 83.41}.items()
    ),
]
CELLS = {figure.cell.key: figure.cell for figure in FIGURES}


def figures_of(tables: Collection[int]) -> list[Figure]:
    return [figure for figure in FIGURES if figure.table in tables]


@dataclass(frozen=True)
class Experiment:
    """One training of the tables, on the current split. It is never registered."""

    workspace: Workspace
    compute: Compute
    cell: Cell
    size: Size
    logged_to: ClassVar[str] = "vehicle-state-experiments"

    @property
    def design(self) -> Design:
        settings, (network, colour, smoothing) = self.workspace.settings, self.cell
        full = paper_design(
            network, None, settings.state_model.seed, image_size=CROP_SIDE, colour=colour, smoothing=smoothing
        )
        if self.size == "full":
            return full
        given = settings.experiments
        return replace(full, epochs=given.epochs, image_size=given.image_size, most_crops=given.pictures)

    def check(self) -> None:
        require_crops(self.workspace.store.require_current("state_split"))

    def steps(self) -> list[Version]:
        """The model, then its evaluation."""
        store = self.workspace.store
        model = train(
            self.workspace, self.compute, store.require_current("state_split"), self.design, "state_experiment"
        )
        return [model, evaluate(store, self.compute, model)]

    def scores(self) -> dict[str, dict[str, Any]]:
        return dict(self.steps()[1].summary["scores"])

    def rows(self) -> list[dict[str, Any]]:
        return compare([figure for figure in FIGURES if figure.cell == self.cell], {self.cell: self.scores()})

    def curve(self) -> bytes:
        return training_curve(self.steps()[0].table("history"))

    def track(self, registry: Registry, tags: dict[str, str]) -> str:
        """The address of its MLflow run."""
        model, evaluation = self.steps()
        track_training(registry, self.logged_to, model, {**tags, "mlflow.runName": f"{self.cell.key}-{self.size}"})
        return registry.run_url(track_evaluation(registry, self.logged_to, model, evaluation))


def compare(figures: list[Figure], scores: Mapping[Cell, dict[str, dict[str, Any]]]) -> list[dict[str, Any]]:
    """A row for each figure with ours beside it, which is None where a training failed."""
    return [
        {
            **{"study": "vsnet", "table": table, **cell._asdict(), "mosaic": cell.smoothing is not None},
            **{"set": "test", "metric": "accuracy"},
            "ours": scores[cell]["test"]["accuracy"] if cell in scores else None,
            "paper": round(percent / 100, 4),
        }
        for table, cell, percent in figures
    ]


def row_labels(row: dict[str, Any]) -> list[str]:
    """What stands under `HEADERS`."""
    name = "VSNet" if row["network"] == "vsnet" else row["network"].upper()
    return [name, *("yes" if row[each] else "no" for each in ("mosaic", "colour")), str(row["smoothing"] or "")]
