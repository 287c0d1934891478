"""A trained model's way into the registry, and where the registry's champion stands."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from carview.storage.store import NotBuiltError, Store, Version
from carview.training.promotion import CHALLENGER, REASON_TAG, Promotion
from carview.training.registry import FINGERPRINT_TAG, Registry
from carview.training.tracking import is_tracked

if TYPE_CHECKING:
    from mlflow.entities import Run
    from mlflow.entities.model_registry import ModelVersion

DATASET_TAG = "carview.dataset"
# What the stored copy of carview imports in order to predict, beside the network's own libraries.
_REQUIREMENTS = ("mlflow", "numpy", "pandas", "pillow", "pillow-heif", "safetensors", "torch")


@dataclass(frozen=True)
class Entry:
    """`model` as a version of the registered model `name`. `step` names the record of its last judgement."""

    store: Store
    registry: Registry
    name: str
    model: Version
    step: str

    def settle(
        self,
        evaluations: Sequence[Version],
        track: Callable[[Version], object],
        add_version: Callable[[], "ModelVersion"],
        judge: Callable[[Promotion, "ModelVersion"], None],
    ) -> "ModelVersion":
        """Its registered version, with its scores logged, as champion or challenger.

        It is judged when it is new to the workspace, and again when a hold begins or ends.
        """
        registry, key = self.registry, self.model.fingerprint
        store, promotion = self.store, Promotion(registry, self.name)
        run, version = registry.find_run(self.name, key), registry.find_version(self.name, key)
        judged = {"fingerprint": key, "hold": promotion.last_choice}
        is_judged = store.read_record(f"state/{self.step}") == judged and registry.champion(self.name) is not None
        if run and version and is_judged and all(is_tracked(run, evaluation) for evaluation in evaluations):
            return version
        if store.planning:
            raise NotBuiltError(self.step)

        for evaluation in evaluations:
            track(evaluation)
        if not (version and is_judged):
            version = version or add_version()
            judge(promotion, version)
            store.write_record(f"state/{self.step}", judged)
        return registry.version(self.name, int(version.version))

    def add_version(
        self, run: "Run", save: Callable[[Path], None], pyfunc: Path, outputs: dict[str, str], libraries: Iterable[str]
    ) -> "ModelVersion":
        """`save` fills a folder, which the script `pyfunc` loads. That takes `image`, and gives columns by type."""
        from mlflow.models import ModelSignature
        from mlflow.types import ColSpec, Schema

        dataset = self.store.input_of(self.store.input_of(self.model, "split"), "dataset")
        answers = Schema([ColSpec(kind, column) for column, kind in outputs.items()])
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch, "model")).mkdir()
            save(folder)
            return self.registry.register(
                self.name,
                run,
                {FINGERPRINT_TAG: self.model.fingerprint, DATASET_TAG: dataset.fingerprint},
                (*_REQUIREMENTS, *libraries),
                python_model=str(pyfunc),
                artifacts={"model": str(folder)},
                signature=ModelSignature(Schema([ColSpec("binary", "image")]), answers),
            )


def champion_standing(registry: Registry, name: str, evaluation_steps: Iterable[str]) -> dict[str, Any] | None:
    """The champion of the registered model `name`, with its scores from those steps, and any challenger."""
    if (version := registry.champion(name)) is None or version.run_id is None:
        return None
    run = registry.client.get_run(version.run_id)
    # The run's metrics only accumulate, so they would still show a set that has been removed or replaced.
    scores = {}
    for step in evaluation_steps:
        if evaluation := registry.workspace.store.find(step, run.data.tags.get(f"carview.{step}", "none")):
            scores.update(evaluation.summary["scores"])
    challenger = registry.aliased(name, CHALLENGER)
    return {
        "version": int(version.version),
        "dataset": version.tags.get(DATASET_TAG),
        "run": registry.run_url(run),
        "scores": scores,
        "reason": version.tags.get(REASON_TAG),
        "held": bool(Promotion(registry, name).held),
        "challenger": challenger and {"version": int(challenger.version), "reason": challenger.tags.get(REASON_TAG)},
    }
