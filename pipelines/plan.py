"""Which jobs have work to do: the library has yet to build something, or Dagster has yet to record it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import dagster as dg

from assets.experiments import experiment_named
from assets.reporting import combined_version
from carview.dataset.assembly import build_dataset
from carview.dataset.catalog import build_catalog
from carview.dataset.detector_set import DetectorSet
from carview.dataset.photo_sets import EvaluationSet, PhotoSet
from carview.dataset.source import Source
from carview.dataset.split import build_split
from carview.detection import registration as detector_registration
from carview.detection.detectors import Detectors
from carview.detection.steps import DetectorTraining
from carview.drone.dataset.assembly import build_flight_catalog, build_state_dataset
from carview.drone.dataset.crop_folders import CropFolders
from carview.drone.dataset.split import build_state_split
from carview.drone.steps import Flight
from carview.errors import CarviewError, SetupError
from carview.orientation.registration import register
from carview.orientation.report.step import build_report
from carview.orientation.steps import Orientation
from carview.settings import Size
from carview.storage.store import NotBuiltError, Version
from carview.training.registry import Registry
from carview.walkaround.steps import Walkaround
from pipelines import jobs
from pipelines.state_plan import state_model_versions

DataVersions = dict[str, str]
_DATA_VERSION_TAG = "dagster/data_version"


@dataclass(frozen=True)
class Work:
    job: str
    label: str
    data_versions: Callable[[], DataVersions]
    """Of each asset in the job. It raises if anything is still to build."""
    sources: list[Source] = field(default_factory=list)
    partition: str | None = None
    config: dict[str, Any] = field(default_factory=dict)
    """By asset."""


class Plan:
    def __init__(self, detectors: Detectors, instance: dg.DagsterInstance | None, *, allow_removal: bool) -> None:
        """`detectors` must belong to a workspace that only plans."""
        self._workspace, self._detectors, self._instance = detectors.workspace, detectors, instance
        self._allow_removal = allow_removal
        self._recorded_by_partition: dict[str, Mapping[str, Mapping[str, str]]] = {}

    def for_dataset(self) -> Iterator[Work]:
        for video in Walkaround.all(self._workspace, self._detectors):
            yield Work(jobs.walkaround.name, video.name, partial(_video, video), [video], video.name)
        sets = PhotoSet.all(self._workspace, self._detectors)
        yield Work(jobs.photos.name, "photo sets", partial(_photo_sets, sets), list(sets))
        config = {"catalog": {"allow_removal": self._allow_removal}}
        yield Work(jobs.dataset.name, "dataset", self._dataset, config=config)

    def for_evaluation_sets(self) -> Work:
        sets = EvaluationSet.all(self._workspace, self._detectors)
        return Work(jobs.evaluation_photos.name, "evaluation sets", partial(_evaluation_sets, sets), list(sets))

    def for_model(self) -> Iterator[Work]:
        yield self.for_evaluation_sets()
        yield Work(jobs.model.name, "orientation model", self._model)

    def for_state_dataset(self) -> Iterator[Work]:
        for flight in Flight.all(self._workspace, self._detectors):
            yield Work(
                jobs.flight.name, f"{flight.kind}/{flight.name}", partial(_flight, flight), [flight], flight.name
            )
        for crops in CropFolders.all(self._workspace, self._detectors):
            yield Work(jobs.ready_made_crops.name, "ready-made crops", partial(_crop_folders, crops), [crops])
        config = {"flight_catalog": {"allow_removal": self._allow_removal}}
        yield Work(jobs.flights_dataset.name, "dataset of states", self._state_dataset, config=config)

    def for_state_models(self) -> Work:
        versions = partial(state_model_versions, self._workspace, self._detectors.compute)
        return Work(jobs.state_models.name, "state models", versions)

    def for_experiment(self, key: str, size: Size) -> Work:
        versions = partial(self._experiment, key, size)
        return Work(jobs.experiment.name, key, versions, [], key, {"paper_experiments": {"size": size}})

    def for_detectors(self, *, until_dataset: bool) -> Iterator[Work]:
        for training in DetectorTraining.all(self._workspace, self._detectors):
            labelled, name = training.labelled, training.name
            if until_dataset:
                yield Work(jobs.detector_labels.name, labelled.folder, partial(_labels, labelled), [labelled], name)
            else:
                yield Work(jobs.detector.name, labelled.folder, partial(_detector, training), [training], name)

    def reason_to_run(self, work: Work) -> str | None:
        try:
            expected = work.data_versions()
        except NotBuiltError as missing:
            return f"from {missing.step}"
        except SetupError:
            raise
        except CarviewError as error:
            return f"would fail: {error}"
        if any(self._recorded(asset, work.partition) != version for asset, version in expected.items()):
            return "built, but not yet recorded in Dagster"
        return None

    def _recorded(self, asset: str, partition: str | None) -> str | None:
        if self._instance is None:
            return None
        if partition is None:
            event = self._instance.get_latest_materialization_event(dg.AssetKey(asset))
            materialization = event.asset_materialization if event else None
            return (materialization.tags or {}).get(_DATA_VERSION_TAG) if materialization else None
        # One query for all partitions. A partition is planned before it runs, so the answer does not go stale.
        if asset not in self._recorded_by_partition:
            self._recorded_by_partition[asset] = self._instance.event_log_storage.get_latest_tags_by_partition(
                dg.AssetKey(asset), dg.DagsterEventType.ASSET_MATERIALIZATION, [_DATA_VERSION_TAG]
            )
        return self._recorded_by_partition[asset].get(partition, {}).get(_DATA_VERSION_TAG)

    def _experiment(self, key: str, size: Size) -> DataVersions:
        experiment = experiment_named(self._workspace, self._detectors.compute, key, size)
        steps = experiment.steps()
        if not Registry(self._workspace).find_run(experiment.logged_to, steps[0].fingerprint):
            raise NotBuiltError("paper_experiments")
        return {"paper_experiments": combined_version({step.step: step for step in steps})}

    def _dataset(self) -> DataVersions:
        store = self._workspace.store
        catalog = build_catalog(self._workspace, self._detectors, allow_removal=self._allow_removal)
        dataset = build_dataset(store, catalog)
        split = build_split(store, dataset, self._workspace.settings.dataset)
        return _by_step([catalog, dataset, split])

    def _state_dataset(self) -> DataVersions:
        catalog = build_flight_catalog(self._workspace, self._detectors, allow_removal=self._allow_removal)
        dataset = build_state_dataset(self._workspace.store, catalog)
        return _by_step([catalog, dataset, build_state_split(self._workspace, dataset)])

    def _model(self) -> DataVersions:
        orientation = Orientation(self._workspace, self._detectors.compute)
        model = orientation.train(self._workspace.store.require_current("vehicle_split"))
        registry = Registry(self._workspace)
        versions = [model, orientation.test(model), orientation.evaluate_across_datasets(model)]
        versions.append(build_report(self._detectors, registry, model, register(orientation, registry, model)))
        return {"registered_orientation_model": model.fingerprint} | _by_step(versions)


def _by_step(versions: list[Version]) -> DataVersions:
    return {version.step: version.fingerprint for version in versions}


def _video(video: Walkaround) -> DataVersions:
    return {"flagged_frames": video.finish().fingerprint} | _by_step(video.steps())


def _flight(flight: Flight) -> DataVersions:
    flight.finish()
    return _by_step(flight.steps())


def _crop_folders(crops: CropFolders) -> DataVersions:
    return {"imported_crops": combined_version({crops.name: crops.finish()})}


def _labels(labelled: DetectorSet) -> DataVersions:
    return {"detector_dataset": labelled.finish().fingerprint}


def _detector(training: DetectorTraining) -> DataVersions:
    versions = _labels(training.labelled)
    detector_registration.register(training, Registry(training.workspace))
    return versions | dict.fromkeys(("detector_model", "registered_detector"), training.model.fingerprint)


def _photo_sets(sets: list[PhotoSet]) -> DataVersions:
    return {
        "anonymized_photos": combined_version({photos.name: photos.finish() for photos in sets}),
        "photo_sets": combined_version({photos.name: photos.photos for photos in sets}),
    }


def _evaluation_sets(sets: list[EvaluationSet]) -> DataVersions:
    return {"evaluation_sets": combined_version({photos.name: photos.finish() for photos in sets})}
