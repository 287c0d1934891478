"""The steps from a split to one scored model. torch is imported only by those that have work to do."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import polars as pl

from carview.drone import STATES
from carview.drone.models.design import Design
from carview.drone.models.metrics import score
from carview.errors import CarviewError
from carview.progress import track
from carview.storage.places import fingerprint
from carview.storage.store import Output, Store, Version
from carview.storage.weights import Weights
from carview.training.checkpoints import Checkpoint
from carview.training.device import Compute
from carview.workspace import Workspace

if TYPE_CHECKING:
    from carview.drone.models.classifier import Classifier

EVALUATION = "state_evaluation"
_REVISION = 2


def shortage(split: Version, column: str) -> str | None:
    """What the split lacks for a model that sees `column`."""
    crops, noun = split.table().drop_nulls(column), "clips" if column == "clip" else "crops"
    if empty := [part for part in ("train", "validation", "test") if part not in crops["split"]]:
        return f"there are no {noun} for {' or '.join(empty)}"
    if missing := [state for state in STATES if state not in crops.filter(split="train")["state"]]:
        return f"no training {noun} are labelled {' or '.join(missing)}"
    return None


def require_crops(split: Version, column: str = "picture") -> None:
    if lack := shortage(split, column):
        raise CarviewError(
            f"{split.folder}: {lack}, so no state model can be trained. Add flights or folders of crops, "
            "or label stretches in states.csv, and run `carview run`."
        )


def crops_of(split: Version, part: str, design: Design) -> pl.DataFrame:
    crops = split.table().filter(split=part).drop_nulls(design.column)
    if not design.most_crops or part == "test":
        return crops
    # A picture's name is a hash, so the first few are a fair sample, and the same one each time.
    return crops.sort("picture").head(design.most_crops)


def train(
    workspace: Workspace, compute: Compute, split: Version, design: Design, step: str, pretrained: Weights | None = None
) -> Version:
    require_crops(split, design.column)
    store, values = workspace.store, asdict(design)
    inputs: dict[str, Version | str] = {"split": split, **({"backbone": pretrained.digest} if pretrained else {})}
    # Designs each keep their own, so that one that finishes does not remove another's.
    checkpoint = Checkpoint(
        store, f"{step}/{fingerprint(values)}", fingerprint(_REVISION, split.content, inputs.get("backbone"))
    )

    def build() -> Output:
        from carview.drone.models.fitting import fit_network, start_network
        from carview.training.model_folder import WEIGHTS, weights_file

        network = start_network(design, pretrained)
        crops, unseen = (crops_of(split, part, design) for part in ("train", "validation"))
        history = fit_network(network, design, crops, unseen, workspace, compute, checkpoint)
        best = min(history, key=lambda epoch: epoch.validation_error)
        summary = {
            "network": design.network,
            "validation_error": round(best.validation_error, 4),
            "best_epoch": best.epoch,
            "training_crops": crops.height,
            "parameters": sum(parameter.numel() for parameter in network.parameters()),
            "device": compute.device.type,
            "backbone": pretrained and pretrained.name,
        }
        return Output({WEIGHTS: weights_file(network.state_dict()), "history": pl.DataFrame(history)}, summary)

    model = store.step(step, _REVISION, inputs, values, build)
    if not store.planning:
        checkpoint.remove()
    return model


def evaluate(store: Store, compute: Compute, model: Version) -> Version:
    """Predictions and scores on the test crops, against their labels."""
    split = store.input_of(model, "split")

    def build() -> Output:
        classifier = stored_classifier(model, compute)
        predictions = predict_stored(classifier, store, crops_of(split, "test", classifier.design))
        return Output({EVALUATION: predictions}, {"scores": {"test": score(predictions)}})

    return store.step(EVALUATION, 1, {"model": model, "split": split}, {}, build)


def stored_classifier(model: Version, compute: Compute) -> "Classifier":
    from carview.drone.models.classifier import Classifier
    from carview.training.model_folder import WEIGHTS

    return Classifier(model.manifest["settings"], model.read(WEIGHTS), compute)


def predict_stored(classifier: "Classifier", store: Store, crops: pl.DataFrame) -> pl.DataFrame:
    """`crops` with the columns `predicted` and `confidence`."""
    answers = classifier.classify_all(map(store.read_picture, crops[classifier.design.column]))
    rows = [(answer.state, answer.confidence) for answer in track(answers, "Classifying", crops.height)]
    return crops.with_columns(pl.DataFrame(rows, {"predicted": pl.String, "confidence": pl.Float64}, orient="row"))
