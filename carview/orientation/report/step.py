"""Building the report, and attaching it to the model's MLflow run."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from carview.angles import VIEWS, view_index
from carview.detection.detectors import Detectors, RendersOnlyError
from carview.media.pages import render_page
from carview.orientation import MODEL_NAME
from carview.orientation.metrics import describe, score
from carview.orientation.report import figures
from carview.orientation.steps import Orientation
from carview.orientation.tracking import track_training
from carview.orientation.versions import predict_with
from carview.privacy.gate import releasable
from carview.privacy.photos import screen_photos
from carview.storage.store import NotBuiltError, Output, Version
from carview.training.promotion import REASON_TAG, Promotion
from carview.training.registry import Registry
from carview.training.runs import log_files
from carview.training.tracking import is_tracked, mark_tracked

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

STEP, FILE = "orientation_report", "report.html"
_WORST = 4
# Evaluation photos are searched for plates only when they may be shown, and about half are then held.
_WORST_CANDIDATES = 8


def build_report(detectors: Detectors, registry: Registry, model: Version, version: "ModelVersion") -> Version:
    """The model beside the champion or, if it is the champion, beside the one that it replaced."""
    store, orientation = detectors.workspace.store, Orientation(detectors.workspace, detectors.compute)
    champion = registry.champion(MODEL_NAME)
    is_champion = champion is not None and int(champion.version) == int(version.version)
    rival = Promotion(registry, MODEL_NAME).predecessor() if is_champion else champion
    standing = {
        "version": int(version.version),
        "is_champion": is_champion,
        "reason": version.tags.get(REASON_TAG, ""),
        "rival": rival and int(rival.version),
    }
    test, others = orientation.test(model), orientation.evaluate_across_datasets(model)

    def build() -> Output:
        from carview.orientation.report.pictures import explained_pictures

        tables = {"test": test.table()}
        tables |= {name: others.table().filter(collection=name) for name in others.summary["scores"]}
        predictor, sets = orientation.predictor(model), []
        for name, own in tables.items():
            theirs = predict_with(rival, orientation, registry, own) if rival else None
            worst = explained_pictures(store, predictor, _worst(detectors, own))
            sets.append({"name": name, "worst": worst, **_charts(own, theirs)})
        by_view = releasable(tables["test"]).sort("picture").group_by(view_index(pl.col("angle")).alias("view")).first()
        page = render_page(
            Path(__file__).with_name("page.html"),
            **standing,
            model=model,
            dataset=version.tags.get("carview.dataset"),
            sets=sets,
            views=[view.replace("_", " ") for view in VIEWS],
            examples=explained_pictures(store, predictor, by_view.sort("view")),
        )
        return Output({FILE: page}, standing)

    screening = detectors.screening_fingerprint if others.summary["scores"] else "none"
    inputs: dict[str, Version | str] = {"model": model, "test": test, "others": others, "screening": screening}
    names = {"model": model.fingerprint, "rival_source": rival and rival.source}
    report = store.make_current(store.step(STEP, 1, inputs, {**standing, **names}, build))
    if not is_tracked(run := track_training(registry, model), report):
        if store.planning:
            raise NotBuiltError(STEP)
        log_files(registry, run, {FILE: report.read(FILE)})
        mark_tracked(registry, run, report)
    return report


def _charts(own: pl.DataFrame, theirs: pl.DataFrame | None) -> dict[str, Any]:
    def headline(predictions: pl.DataFrame) -> dict[str, str]:
        scores = score(predictions)
        return {**describe(scores), "inside the 90% interval": f"{scores['interval_coverage']:.1%}"}

    return {
        "pictures": own.height,
        "vehicle_count": own["vehicle"].n_unique(),
        "scores": headline(own),
        "rival_scores": None if theirs is None else headline(theirs),
        "polar": figures.polar_errors(own, theirs),
        "vehicles": figures.worst_vehicles(own),
        "confusion": figures.confusion(own),
        "calibration": figures.calibration(own),
    }


def _worst(detectors: Detectors, predictions: pl.DataFrame) -> pl.DataFrame:
    """The largest errors among the pictures that may leave, one for each vehicle."""
    ranked = predictions.sort("error", "picture", descending=True)
    if "masks" not in ranked.columns:
        # The demo's detector may not mask real photos, which costs the pictures and not the report.
        candidates, ranked = ranked.head(_WORST_CANDIDATES), ranked.clear().with_columns(flag=None, masks=None)
        with suppress(RendersOnlyError):
            ranked = screen_photos(detectors, candidates, "Masking the report's pictures").pictures
    return releasable(ranked).unique("vehicle", keep="first", maintain_order=True).head(_WORST)
