"""From a detector's dataset to its trained weights. torch is imported only when there is training to do."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from carview.dataset.detector_set import DetectorSet
from carview.dataset.source import Source
from carview.detection.aerial_scale import AERIAL, VEHICLE_LENGTH
from carview.detection.class_names import renamed
from carview.detection.detectors import Detectors
from carview.detection.registered import WEIGHTS_FILE
from carview.detection.scratch import lay_out, scratch_folder
from carview.detection.start import FROM_SCRATCH, choose_start
from carview.errors import CarviewError, InputError, SetupError
from carview.storage.places import fingerprint
from carview.storage.space import FullDiskError, explaining_full_disk
from carview.storage.store import NotBuiltError, Output, Version
from carview.storage.weights import where
from carview.training.checkpoints import Checkpoint
from carview.training.device import Compute
from carview.workspace import Workspace

REVISION = 1


@dataclass(frozen=True)
class DetectorTraining(Source):
    """Its last good version is the model that was last registered."""

    kind = DetectorSet.kind
    say: Callable[[str], None] = lambda line: None
    """Is given a line for each epoch."""

    @classmethod
    def names(cls, workspace: Workspace) -> list[str]:
        return DetectorSet.names(workspace)

    @cached_property
    def labelled(self) -> DetectorSet:
        return DetectorSet(self.workspace, self.detectors, self.name)

    def labelling_steps(self) -> list[Version]:
        return [self.labelled.dataset]

    def steps(self) -> list[Version]:
        return [self.labelled.dataset, self.model]

    def errors(self) -> list[str]:
        return self.labelled.errors() or super().errors()

    @property
    def _state_name(self) -> str:
        # Apart from the labels' state, which a run that stops at the dataset must be able to clear.
        return f"state/detector_models/{fingerprint(self.name)}"

    @cached_property
    def start(self) -> Version:
        try:
            return choose_start(self.workspace, self.name, self.last_good())
        except FullDiskError:
            raise
        except SetupError as error:
            training = self.workspace.settings.detector_training
            other = f" Or give other weights, or {FROM_SCRATCH}, in {where(training.start_setting(self.name))}."
            remedy = "" if training.recipe(self.name).start else other
            # Nothing else needs this model, so it must not stop the run.
            raise InputError(f"{self.labelled.folder} cannot start its training. {error}{remedy}") from error

    @cached_property
    def model(self) -> Version:
        store, dataset, start = self.workspace.store, self.labelled.dataset, self.start
        recipe = self.workspace.settings.detector_training.recipe(self.name)
        is_aerial = self.name == AERIAL
        values = recipe.model_dump(exclude={"start"}) | ({"vehicle_length": VEHICLE_LENGTH} if is_aerial else {})
        checkpoint = Checkpoint(store, self.name, fingerprint(REVISION, dataset.content, start.content, values))

        def build(folder: Path) -> Output:
            from carview.detection.yolo.training import train_yolo

            classes, device = self.labelled.classes, self.detectors.compute.device
            self.say(f"training from {start.summary['name']} on {device.type}, for {recipe.epochs} epochs")
            (start_file,) = start.manifest["outputs"]
            (folder / start_file).write_bytes(start.read(start_file))
            lay_out(store, dataset.table(), folder, None if is_aerial else recipe.image_size)
            try:
                output = train_yolo(
                    folder,
                    classes,
                    folder / start_file,
                    recipe,
                    is_aerial=is_aerial,
                    device=device,
                    checkpoint=checkpoint,
                    say=self.say,
                )
            except InputError as error:
                raise InputError(f"{self.labelled.folder}: {error}") from error
            return Output(output.files, {**output.summary, "start": start.summary["name"]})

        def step(build: Callable[[], Output]) -> Version:
            return store.step("detector_model", REVISION, {"dataset": dataset, "start": start}, values, build)

        if store.planning:
            return step(_not_built)
        # The folder's lock is taken first, so that a second run waits for the first one's model and trains none.
        with explaining_full_disk(self.workspace.home), scratch_folder(self.workspace.home, self.name) as folder:
            model = step(lambda: build(folder))
            checkpoint.remove()
        return model

    def notices(self) -> list[str]:
        """What a person should know about the start."""
        start, training = self.start.summary, self.workspace.settings.detector_training
        folder, setting = self.labelled.folder, training.start_setting(self.name)
        classes = self.labelled.classes
        if lost := [name for name in renamed(start["classes"], classes) if name not in classes]:
            listed = ", ".join(lost[:8]) + ", …" * (len(lost) > 8)
            return [f"{folder}: {start['name']} finds {listed}, which classes.txt lacks, so the new model will not."]
        if not start["classes"] and not training.recipe(self.name).start:
            return [f"{folder}: trained from scratch. Pretrained weights in {setting} need far fewer pictures."]
        return []


def _not_built() -> Output:
    raise NotBuiltError("detector_model")


def trained_weights(workspace: Workspace, name: str) -> bytes:
    """The .pt file of the version that `carview run` last registered for `detectors/<name>`."""
    if not (model := DetectorTraining(workspace, Detectors(workspace, Compute()), name).last_good()):
        raise CarviewError(f"{workspace.home} has not trained detectors/{name}. Run `carview run`, or check the name.")
    return model.read(WEIGHTS_FILE)
