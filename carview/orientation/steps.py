"""The steps from a split to a scored model. torch is imported only by those that have work to do."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING

import polars as pl

from carview.dataset.likeness import near_duplicates
from carview.dataset.photo_sets import EvaluationSet
from carview.dataset.split import split_pictures, too_few_vehicles
from carview.dataset.vehicles import group_vehicles
from carview.detection.detectors import Detectors
from carview.errors import CarviewError
from carview.orientation.backbones import find_backbone
from carview.orientation.framing import mark_close_neighbours, whole_view
from carview.orientation.metrics import score, with_error
from carview.parallel import threaded_map
from carview.progress import track
from carview.settings import OrientationSettings
from carview.storage.places import fingerprint
from carview.storage.store import Output, Store, Version
from carview.storage.weights import Weights
from carview.synthetic.practice import practice_pictures
from carview.training.backbones import Backbone
from carview.training.checkpoints import Checkpoint
from carview.training.device import Compute
from carview.workspace import Workspace

if TYPE_CHECKING:
    from carview.orientation.feature_cache import FeatureCache
    from carview.orientation.predictor import Predictor
    from carview.orientation.trained import Trained

_REVISION = 4


@dataclass(frozen=True)
class Orientation:
    """The workspace's own model, unless other settings are given. Only its own becomes the current version."""

    workspace: Workspace
    compute: Compute
    other_settings: OrientationSettings | None = None
    backbone_setting: str = field(default="orientation.backbone", kw_only=True)
    most_pictures: int | None = field(default=None, kw_only=True)
    """For each of training and validation, in a trial at reduced size."""

    @property
    def settings(self) -> OrientationSettings:
        return self.other_settings or self.workspace.settings.orientation

    @cached_property
    def backbone(self) -> Backbone:
        return find_backbone(self.workspace, self.settings, self.backbone_setting)

    def train(self, split: Version, *, step: str = "orientation_model", keep_weights: bool = True) -> Version:
        store, settings = self.workspace.store, self.settings
        if shortage := too_few_vehicles(split):
            raise CarviewError(shortage)
        inputs: dict[str, Version | str] = {"split": split, "backbone": self.backbone.digest}
        practice = practice_pictures(store, settings.renders) if settings.renders else None
        inputs |= {"practice": practice} if practice else {}
        values = settings.model_dump(exclude={"backbone"}) | {"most_pictures": self.most_pictures}
        key = fingerprint(_REVISION, split.content, self.backbone.digest, values)
        # Trials each keep their own, so that one that finishes does not remove another's.
        checkpoint = Checkpoint(store, f"{step}/{key if self.other_settings else ''}", key)

        def build() -> Output:
            from carview.training.model_folder import WEIGHTS, weights_file

            train = mark_close_neighbours(self.pictures(split, "train"))
            if practice:
                train = pl.concat([train, practice.table()], how="diagonal")
            trained = self._fit(train, self.pictures(split, "validation"), checkpoint)
            summary = {
                "validation_cmae": round(trained.best.validation_error, 4),
                "best_epoch": trained.best.epoch,
                "training_views": trained.views,
                "device": self.compute.device.type,
                "backbone": self.backbone.name,
                "network": {
                    "architecture": self.backbone.architecture,
                    **settings.model_dump(include={"head", "image_size"} if self.backbone.architecture else set()),
                },
            }
            weights = {WEIGHTS: weights_file(trained.weights)} if keep_weights else {}
            return Output({**weights, "history": pl.DataFrame(trained.history)}, summary)

        model = store.step(step, _REVISION, inputs, values, build)
        if not store.planning and self.backbone.architecture:
            checkpoint.remove()
        return self._published(model)

    def pictures(self, split: Version, part: str) -> pl.DataFrame:
        """Those of train or validation that the settings let a model see."""
        pictures = split_pictures(split).filter(pl.col("flag").is_null() | self.settings.train_on_flagged, split=part)
        if pictures.is_empty():
            raise CarviewError(
                f"Every {'training' if part == 'train' else part} picture is flagged. "
                "Add vehicles whose plates are found, or set orientation.train_on_flagged to true."
            )
        # A picture's name is a hash, so the first few are a fair sample, and the same one each time.
        return pictures.sort("picture").head(self.most_pictures) if self.most_pictures else pictures

    def test(self, model: Version) -> Version:
        """Scores on the test vehicles' pictures, left whole."""
        store = self.workspace.store
        split = store.input_of(model, "split")

        def build() -> Output:
            pictures = split_pictures(split).filter(split="test")
            predictions = self.predict(model, pictures, "test vehicles")
            by_collection = predictions.sort("collection").group_by("collection", maintain_order=True)
            summary = {"test": score(predictions), **{f"test/{name}": score(rows) for (name,), rows in by_collection}}
            if model.summary["network"].get("head") == "multi_task":
                by_views = self.predictor(model, head="classification")
                views = predict_stored(by_views, store, pictures, "test vehicles, by the view head")
                summary["test"]["view_head_accuracy"] = score(views)["view_accuracy"]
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
                    tables.append(self.predict(model, unseen, name).with_columns(collection=pl.lit(name)))
                    scores[name] = {**score(tables[-1]), "left_out": left_out}
            files = {"cross_dataset_evaluation": pl.concat(tables)} if tables else {}
            return Output(files, {"scores": scores, "notices": notices})

        inputs = {"model": model, "split": split, **sets}
        return self._published(store.step("cross_dataset_evaluation", 1, inputs, {}, build))

    def can_run(self, model: Version) -> bool:
        """A head on frozen features needs the backbone that it was trained on."""
        return bool(model.summary["network"]["architecture"]) or (
            model.manifest["inputs"]["backbone"] == self.backbone.digest
        )

    def frozen_backbone(self, model: Version) -> Weights:
        if not (self.can_run(model) and self.backbone.weights):
            raise CarviewError("orientation.backbone has changed since the model was trained. Run `carview run`.")
        return self.backbone.weights

    def predictor(self, model: Version, head: str | None = None) -> "Predictor":
        """`head` answers in place of the model's own, if that has trained it too."""
        from carview.orientation.feature_cache import load_backbone
        from carview.orientation.model_files import build_network
        from carview.orientation.predictor import Predictor
        from carview.training.model_folder import WEIGHTS

        description, weights = model.summary["network"], model.read(WEIGHTS)
        description = description | {"head": head} if head else description
        network = build_network(description, weights, lambda: load_backbone(self.frozen_backbone(model)))
        return Predictor(network, self.compute)

    def predict(self, model: Version, pictures: pl.DataFrame, name: str) -> pl.DataFrame:
        """`pictures` with the columns `predicted`, `interval` and `error`."""
        if model.summary["network"]["architecture"]:
            return predict_stored(self.predictor(model), self.workspace.store, pictures, name)
        from carview.orientation.examples import Examples
        from carview.orientation.head_training import BATCH_SIZE
        from carview.orientation.model_files import load_head
        from carview.training.model_folder import WEIGHTS

        features = partial(self._features(self.frozen_backbone(model)).features, description=f"Scoring on {name}")
        head, scale = load_head(model.read(WEIGHTS))
        examples = Examples.of(pictures, lambda row: [whole_view(row)], features)
        estimate = examples.estimate(head.to(self.compute.device).estimate, BATCH_SIZE)
        return _with_answers(pictures, zip(estimate.angles.tolist(), estimate.intervals(scale).tolist(), strict=True))

    def _fit(self, train: pl.DataFrame, validation: pl.DataFrame, checkpoint: Checkpoint) -> "Trained":
        if self.backbone.weights and not self.backbone.architecture:
            from carview.orientation.head_training import train_head

            return train_head(train, validation, self._features(self.backbone.weights), self.settings)
        from carview.orientation.fine_tuning import fine_tune, start_network

        network = start_network(self.backbone, self.settings)
        return fine_tune(network, train, validation, self.workspace, self.compute, self.settings, checkpoint)

    def _features(self, backbone: Weights) -> "FeatureCache":
        from carview.orientation.feature_cache import FeatureCache

        return FeatureCache(self.workspace, backbone, self.compute)

    def _published(self, version: Version) -> Version:
        return version if self.other_settings else self.workspace.store.make_current(version)


def predict_stored(predictor: "Predictor", store: Store, pictures: pl.DataFrame, name: str) -> pl.DataFrame:
    """As `Orientation.predict`, from the pixels."""
    from carview.orientation.preprocessing import prepare_view

    size = predictor.network.size
    prepared = threaded_map(lambda row: prepare_view(store, whole_view(row), size), pictures.iter_rows(named=True))
    return _with_answers(pictures, track(predictor.answer(prepared), f"Scoring on {name}", pictures.height))


def _with_answers(pictures: pl.DataFrame, answers: Iterable[tuple[float, float]]) -> pl.DataFrame:
    columns = pl.DataFrame(list(answers), {"predicted": pl.Float64, "interval": pl.Float64}, orient="row")
    return with_error(pictures.with_columns(columns))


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
