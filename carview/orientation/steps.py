"""The steps from a split to a scored model. torch is imported only by those that have work to do."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from carview.dataset.likeness import near_duplicates
from carview.dataset.photo_sets import EvaluationSet
from carview.dataset.split import split_pictures, too_few_vehicles
from carview.dataset.vehicles import group_vehicles
from carview.detection.detectors import Detectors
from carview.errors import CarviewError
from carview.orientation.framing import View
from carview.orientation.metrics import score, with_error
from carview.storage.store import Output, Version
from carview.storage.weights import Weights
from carview.training.device import Compute
from carview.workspace import Workspace

if TYPE_CHECKING:
    from carview.orientation.feature_cache import FeatureCache


@dataclass(frozen=True)
class Orientation:
    workspace: Workspace
    compute: Compute

    @cached_property
    def backbone(self) -> Weights:
        return self.workspace.weights("orientation.backbone", self.workspace.settings.orientation.backbone)

    def train(self, split: Version) -> Version:
        store, settings = self.workspace.store, self.workspace.settings.orientation
        if shortage := too_few_vehicles(split):
            raise CarviewError(shortage)

        def build() -> Output:
            from carview.orientation.head_training import train_head

            pictures = split_pictures(split).filter(pl.col("flag").is_null() | settings.train_on_flagged)
            train, validation = (pictures.filter(split=name) for name in ("train", "validation"))
            if train.is_empty() or validation.is_empty():
                raise CarviewError(
                    f"Every {'training' if train.is_empty() else 'validation'} picture is flagged. "
                    "Add vehicles whose plates are found, or set orientation.train_on_flagged to true."
                )
            output = train_head(train, validation, self._features({}), self.compute.device, settings)
            return Output(output.files, {**output.summary, "backbone": self.backbone.name})

        inputs: dict[str, Version | str] = {"split": split, "backbone": self.backbone.digest}
        values = settings.model_dump(exclude={"backbone"})
        return store.make_current(store.step("orientation_model", 1, inputs, values, build))

    def test(self, model: Version) -> Version:
        """Scores on the test vehicles' pictures, left whole."""
        store = self.workspace.store
        split = store.input_of(model, "split")

        def build() -> Output:
            predictions = self._predict(model, split_pictures(split).filter(split="test"), "test vehicles")
            by_collection = predictions.sort("collection").group_by("collection", maintain_order=True)
            summary = {"test": score(predictions), **{f"test/{name}": score(rows) for (name,), rows in by_collection}}
            return Output({"test_evaluation": predictions}, {"scores": summary})

        return store.step("test_evaluation", 1, {"model": model, "split": split}, {}, build)

    def evaluate_across_datasets(self, model: Version) -> Version:
        """Scores on the last good version of each evaluation set, less what the model has been shown."""
        store = self.workspace.store
        split = store.input_of(model, "split")
        sources = EvaluationSet.all(self.workspace, Detectors(self.workspace, self.compute))
        sets = {f"{source.kind}/{source.name}": photos for source in sources if (photos := source.last_good())}

        def build() -> Output:
            seen = split_pictures(split).filter(pl.col("split") != "test")
            tables, scores, notices = [], {}, []
            for name, photos in sets.items():
                unseen = _unseen(photos.table(), seen)
                if left_out := photos.summary["pictures"] - unseen.height:
                    notices.append(f"{name}: {left_out} of its photos are not scored, since the model has seen them.")
                if unseen.height:
                    tables.append(self._predict(model, unseen, name).with_columns(collection=pl.lit(name)))
                    scores[name] = {**score(tables[-1]), "left_out": left_out}
            files = {"cross_dataset_evaluation": pl.concat(tables)} if tables else {}
            return Output(files, {"scores": scores, "notices": notices})

        inputs = {"model": model, "split": split, **sets}
        return store.make_current(store.step("cross_dataset_evaluation", 1, inputs, {}, build))

    def require_backbone_of(self, model: Version) -> Weights:
        if model.manifest["inputs"]["backbone"] != self.backbone.digest:
            raise CarviewError("orientation.backbone has changed since the model was trained. Run `carview run`.")
        return self.backbone

    def _features(self, geometry: dict[str, Any]) -> "FeatureCache":
        from carview.orientation.feature_cache import FeatureCache
        from carview.orientation.network import Geometry

        return FeatureCache(self.workspace.store, self.backbone, self.compute, Geometry(**geometry))

    def _predict(self, model: Version, pictures: pl.DataFrame, name: str) -> pl.DataFrame:
        import safetensors.torch

        from carview.orientation.network import Head

        self.require_backbone_of(model)
        views = [View(picture) for picture in pictures["picture"]]
        features = self._features(model.summary["geometry"]).features(views, f"Scoring on {name}")
        angles, intervals = Head.from_weights(safetensors.torch.load(model.read("head.safetensors"))).predict(features)
        return with_error(pictures.with_columns(predicted=angles.double().numpy(), interval=intervals.double().numpy()))


def _unseen(photos: pl.DataFrame, seen: pl.DataFrame) -> pl.DataFrame:
    """The photos, grouped by vehicle, less any that shares a vehicle with `seen` or is a near-duplicate of it."""
    columns = "vehicle", "content", "picture", "likeness"
    both = pl.concat(
        [
            photos.with_columns(content="picture").select(columns),
            seen.with_columns(vehicle="given_vehicle").select(columns),
        ]
    )
    vehicles = group_vehicles(both)
    copies = [position for position, _ in near_duplicates(photos["likeness"], seen["likeness"])]
    known = {*vehicles[photos.height :], *vehicles.gather(copies)}
    return photos.with_columns(vehicle=vehicles[: photos.height]).filter(~pl.col("vehicle").is_in(known))
