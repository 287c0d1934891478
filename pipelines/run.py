"""`carview run`: the jobs that have work to do, one Dagster run each, in this process."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import dagster as dg

from assets.experiments import experiment_cells, experiment_named
from assets.reporting import STOPS_THE_RUN
from carview.dataset.detector_set import DetectorSet
from carview.dataset.photo_sets import PhotoSet
from carview.dataset.review import Review
from carview.dataset.split import too_few_vehicles
from carview.dataset.vanished import refuse_vanished_inputs, retire_emptied_datasets
from carview.detection.detectors import Detectors
from carview.detection.registered import awaited_detectors
from carview.detection.steps import DetectorTraining
from carview.drone.dataset.split import too_few_crops
from carview.drone.models.lineup import lineup_notices
from carview.drone.steps import Flight
from carview.errors import CarviewError, SetupError
from carview.orientation import MODEL_NAME
from carview.orientation.experiments import CELLS as ORIENTATION_CELLS
from carview.progress import console, track
from carview.settings import Size
from carview.status import video_notices
from carview.storage.space import explaining_full_disk, refuse_full_disk
from carview.training.registry import Registry
from carview.walkaround.steps import Walkaround
from pipelines import jobs
from pipelines.definitions import definitions_with
from pipelines.instance import dagster_home, open_instance
from pipelines.plan import Plan, Work
from pipelines.sensors import sync_partitions

_BUILT_ON_OTHERS = {job.name for job in (jobs.dataset, jobs.model, jobs.flights_dataset, jobs.state_models)}


@dataclass
class Report:
    ran: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Runner:
    detectors: Detectors
    until_dataset: bool = False
    allow_removal: bool = False

    def dry_run(self) -> list[str]:
        """What `run` would do, one line each."""
        self._check_inputs()
        workspace = self.detectors.workspace
        plan = self._plan(open_instance(workspace) if dagster_home(workspace).exists() else None)
        first, last = self._detector_work(plan)
        lines = [f"{work.label}: {reason}" for work in first if (reason := plan.reason_to_run(work))]
        awaits_detector = bool(lines)
        stages = [*plan.for_dataset(), *(() if self.until_dataset else plan.for_model())]
        if self._has_only_waiting_videos():
            stages = [work for work in stages if work.job in (jobs.walkaround.name, jobs.photos.name)]
        drone_stages = list(plan.for_state_dataset())
        split = workspace.store.current("state_split")
        stays_too_small = split and too_few_crops(split) and not any(map(plan.reason_to_run, drone_stages))
        if not self.until_dataset and not stays_too_small:
            drone_stages.append(plan.for_state_models())
        for branch in (stages * self._has_vehicles, drone_stages * self._has_flights):
            has_new_inputs = False
            for work in branch:
                follows = awaits_detector or (has_new_inputs and work.job in _BUILT_ON_OTHERS)
                if reason := "if the work above changes its inputs" if follows else plan.reason_to_run(work):
                    lines.append(f"{work.label}: {reason}")
                    has_new_inputs = True
        return lines + [f"{work.label}: {reason}" for work in last if (reason := plan.reason_to_run(work))]

    def run(self) -> Report:
        with explaining_full_disk(*self.detectors.workspace.written_places):
            return self._run()

    def run_experiments(self, keys: list[str], size: Size) -> tuple[Report, dict[str, dict[str, dict[str, Any]]]]:
        """Train those of the papers' cells on the current splits. Gives the scores of each one that finished."""
        workspace, report, scores = self.detectors.workspace, Report(), {}
        experiments = {key: experiment_named(workspace, self.detectors.compute, key, size) for key in keys}
        # A split or a backbone that cannot be had stops the grid before hours are spent on the others.
        for experiment in experiments.values():
            experiment.check()
        with explaining_full_disk(*workspace.written_places), open_instance(workspace) as instance:
            instance.add_dynamic_partitions(str(experiment_cells.name), keys)
            plan = self._plan(instance)
            if experiments.keys() & ORIENTATION_CELLS:
                self._bring_up_to_date(plan.for_evaluation_sets(), plan, instance, report)
            for key in track(keys, "Experiments", len(keys)):
                if self._bring_up_to_date(plan.for_experiment(key, size), plan, instance, report):
                    scores[key] = experiments[key].scores()
        return report, scores

    def _run(self) -> Report:
        workspace = self.detectors.workspace
        workspace.create()
        self._check_inputs()
        workspace.remember_inputs()
        retire_emptied_datasets(workspace)
        report = Report(notices=workspace.label_tables.notices + workspace.flight_files.notices)
        for name in workspace.settings.detector_training.unused_names(DetectorSet.names(workspace)):
            report.notices.append(f"detector_training.by_name.{name} is not used: there is no detectors/{name}/.")
        with open_instance(workspace) as instance:
            sync_partitions(instance, workspace)
            plan = self._plan(instance)
            first, last = self._detector_work(plan)
            if failed := [work.label for work in first if not self._run_detector(work, plan, instance, report)]:
                report.errors.append(
                    f"The videos and photos wait for {failed[0]}, since [detectors] names a version of it that is not "
                    "registered yet. Put that right, or name another model there."
                )
            else:
                if self._has_vehicles:
                    self._run_until_settled(instance, report)
                if self._has_flights:
                    self._run_flights(plan, instance, report)
            for work in last:
                self._run_detector(work, plan, instance, report)
        return report

    def _run_until_settled(self, instance: dg.DagsterInstance, report: Report) -> None:
        """A new champion may find the front of a video that waits. It does so once for each, so this ends."""
        workspace = self.detectors.workspace
        videos, registry = Walkaround.all(workspace, self.detectors), Registry(workspace)
        earlier_errors = report.errors
        while True:
            # Each round reports every fault that still holds.
            report.errors = list(earlier_errors)
            asked = None if self.until_dataset else _champion_number(registry)
            self._run_orientation(self._plan(instance), instance, report)
            remarks = {video.name: video.remarks() for video in videos}
            is_waiting = any(each["waiting"] for each in remarks.values())
            if self.until_dataset or not is_waiting or _champion_number(registry) == asked:
                break
        for name, each in remarks.items():
            # What a person must settle is said by every run, and the rest once.
            if each["waiting"] or each["is_contradicted"] or name in report.ran:
                report.notices += video_notices(name, each)

    def _run_orientation(self, plan: Plan, instance: dg.DagsterInstance, report: Report) -> None:
        store = self.detectors.workspace.store
        # Fetches the weights, so that a refused download stops the run before any video is read.
        _ = self.detectors.screening_fingerprint
        *sources, dataset = plan.for_dataset()
        for work in track(sources, "Videos and photo sets", len(sources)):
            self._bring_up_to_date(work, plan, instance, report)
        if self._has_only_waiting_videos():
            report.notices.append("There is no dataset yet. Give one key angle each to the videos of three vehicles.")
            return
        if not self._bring_up_to_date(dataset, plan, instance, report):
            return
        report.notices += Review(self.detectors.workspace).notices()
        split = store.require_current("vehicle_split")
        report.notices += split.summary["notices"] if dataset.label in report.ran else []
        if shortage := too_few_vehicles(split):
            report.notices.append(shortage)
        elif not self.until_dataset:
            for work in plan.for_model():
                self._bring_up_to_date(work, plan, instance, report)
            if evaluation := store.current("cross_dataset_evaluation"):
                report.notices += evaluation.summary["notices"]

    def _run_flights(self, plan: Plan, instance: dg.DagsterInstance, report: Report) -> None:
        workspace = self.detectors.workspace
        *sources, dataset = plan.for_state_dataset()
        for work in track(sources, "Flights", len(sources)):
            self._bring_up_to_date(work, plan, instance, report)
        for flight in Flight.all(workspace, self.detectors):
            report.notices += video_notices(flight.name, flight.remarks())
        if not self._bring_up_to_date(dataset, plan, instance, report):
            return
        split = workspace.store.require_current("state_split")
        report.notices += workspace.store.input_of(split, "dataset").summary["notices"]
        if shortage := too_few_crops(split):
            report.notices.append(shortage)
        elif not self.until_dataset:
            report.notices += lineup_notices(split)
            self._bring_up_to_date(plan.for_state_models(), plan, instance, report)

    def _run_detector(self, work: Work, plan: Plan, instance: dg.DagsterInstance, report: Report) -> bool:
        is_done = self._bring_up_to_date(work, plan, instance, report)
        if is_done and work.label in report.ran:
            training = DetectorTraining(self.detectors.workspace, self.detectors, str(work.partition))
            report.notices += training.labelled.dataset.summary["notices"]
            report.notices += [] if self.until_dataset else training.notices()
        return is_done

    def _detector_work(self, plan: Plan) -> tuple[list[Work], list[Work]]:
        """What comes before the videos, and what after. Training can take hours, so they wait only if they must."""
        works = list(plan.for_detectors(until_dataset=self.until_dataset))
        can_wait = works and (self._has_vehicles or self._has_flights) and not self.until_dataset
        awaited = awaited_detectors(self.detectors.workspace.planning()) if can_wait else set()
        first = [work for work in works if work.partition in awaited]
        return first, [work for work in works if work.partition not in awaited]

    @property
    def _has_vehicles(self) -> bool:
        return bool(Walkaround.names(self.detectors.workspace) or PhotoSet.names(self.detectors.workspace))

    @property
    def _has_flights(self) -> bool:
        return bool(self.detectors.workspace.flight_files.videos or self.detectors.workspace.flight_files.crops)

    def _has_only_waiting_videos(self) -> bool:
        """And no dataset yet, so that the lack of one is no fault."""
        workspace = self.detectors.workspace
        if workspace.store.current("catalog") or PhotoSet.names(workspace):
            return False
        return all(video.remarks()["waiting"] for video in Walkaround.all(workspace, self.detectors))

    def _check_inputs(self) -> None:
        workspace = self.detectors.workspace
        if not self.allow_removal:
            refuse_vanished_inputs(workspace)
        if not (self._has_vehicles or self._has_flights or DetectorSet.names(workspace)):
            raise CarviewError(
                f"{workspace.inputs}: there is nothing to work on. Put videos and key_angles.csv in walkarounds/ "
                "below it, photos and labels.csv or the CFV release in photos/<set>/, drone videos in flights/, or a "
                "YOLO dataset in detectors/<name>/, or name another place with --inputs."
            )

    def _plan(self, instance: dg.DagsterInstance | None) -> Plan:
        planned = replace(self.detectors, workspace=self.detectors.workspace.planning())
        return Plan(planned, instance, allow_removal=self.allow_removal)

    def _bring_up_to_date(self, work: Work, plan: Plan, instance: dg.DagsterInstance, report: Report) -> bool:
        failures = []
        if plan.reason_to_run(work):
            start = time.monotonic()
            failures = self._execute(work, instance)
            report.ran.append(work.label)
            console.print(f"{work.label}: {'failed' if failures else 'done'} in {time.monotonic() - start:.1f} s")
        # A faulty row or photo is reported by every run until it is put right, even by one that has nothing to do.
        errors = [error for source in work.sources for error in source.errors()]
        # A failed video or detector has recorded its own cause, which its step's failure would only repeat.
        if not (errors and work.partition):
            errors += failures
        report.errors = list(dict.fromkeys(report.errors + errors))
        return not failures

    def _execute(self, work: Work, instance: dg.DagsterInstance) -> list[str]:
        """The message of each step that failed."""
        config: dict[str, Any] = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
        config["ops"] = {asset: {"config": values} for asset, values in work.config.items()}
        result = self._definitions.resolve_job_def(work.job).execute_in_process(
            config, instance, partition_key=work.partition, raise_on_error=False
        )
        messages = [_failure_message(work, event) for event in result.get_step_failure_events()]
        if not result.success:
            # Every later run would fail on it too.
            refuse_full_disk(" ".join(messages), *self.detectors.workspace.written_places)
        if not result.success and not messages:
            raise CarviewError(f"The run of {work.label} was stopped between steps. `carview ui` shows its log.")
        return messages

    @cached_property
    def _definitions(self) -> dg.Definitions:
        """With objects in place of resources, so that all runs share one listing and load each detector once."""
        workspace, compute = self.detectors.workspace, self.detectors.compute
        return definitions_with(
            {"workspace": workspace, "compute": compute, "detectors": self.detectors, "registry": Registry(workspace)}
        )


def _champion_number(registry: Registry) -> int | None:
    champion = registry.champion(MODEL_NAME)
    return int(champion.version) if champion else None


def _failure_message(work: Work, event: dg.DagsterEvent) -> str:
    """What to tell the user about a failed step. It raises if the failure must stop the other runs too."""
    failure, error = event.step_failure_data.user_failure_data, event.step_failure_data.error
    if failure and failure.description and STOPS_THE_RUN in failure.metadata:
        if failure.metadata[STOPS_THE_RUN].value:
            raise SetupError(failure.description)
        return failure.description
    # Dagster takes Ctrl-C and SIGTERM for the failure of one step, and we would go on to the next video.
    if error and error.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt"):
        raise KeyboardInterrupt
    cause = (error.cause or error).message.strip() if error else event.message
    return f"{work.label}: {cause} (step {event.step_key}; `carview ui` shows the traceback)"
