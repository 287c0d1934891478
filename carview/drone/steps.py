"""The steps from one flight to its crops."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from carview.dataset.source import VideoSource
from carview.drone import STATES
from carview.drone.analysis import find_boxes, label_flight, track_flight
from carview.drone.dataset.crops import Cut, Cutter
from carview.drone.dataset.sampling import choose_moments
from carview.drone.states.corrections import Correction
from carview.drone.tracks.flight import Tracked
from carview.errors import InputError, SetupError
from carview.media.photo import encode_jpeg
from carview.media.video import is_render, read_frames
from carview.parallel import threaded_map
from carview.progress import track
from carview.storage.inputs import InputFile, hash_files
from carview.storage.places import fingerprint
from carview.storage.space import FullDiskError
from carview.storage.store import Output, Version
from carview.workspace import Workspace

_TRACKED = ("tracks", "camera", "lookalikes")
_CROPS = pl.Schema(
    {
        **{"picture": pl.String(), "clip": pl.String(), "state": pl.String(), "is_corrected": pl.Boolean()},
        **{"frame": pl.Int32(), "time": pl.Float64(), "track": pl.Int32(), "shown": pl.List(pl.Int32)},
        "boxes": pl.List(pl.List(pl.Float32)),
    }
)


@dataclass(frozen=True)
class Flight(VideoSource):
    kind = "flights"

    @classmethod
    def names(cls, workspace: Workspace) -> list[str]:
        return workspace.flight_files.videos

    def labelling_steps(self) -> list[Version]:
        return [self.raw_flight]

    def steps(self) -> list[Version]:
        return [self.raw_flight, self.vehicle_detections, self.tracks, self.vehicle_states, self.state_crops]

    def details(self) -> dict[str, Any]:
        return {"content": self.content, "given": fingerprint(self._mot_content, self._corrected_values, self._scale)}

    def remarks(self) -> dict[str, Any]:
        steps = (self.state()["finished"] or {}).get("steps", {})
        states = self.workspace.store.find("vehicle_states", steps.get("vehicle_states", "none"))
        return {"notices": states.summary["notices"] if states else []}

    @cached_property
    def raw_flight(self) -> Version:
        return self.identity("raw_flight")

    @cached_property
    def vehicle_detections(self) -> Version:
        def build() -> Output:
            boxes = find_boxes(self.detectors, self.file, self._mot)
            origin = "a MOT file" if self._mot else self.detectors.aerial.weights.name
            return Output({"vehicle_detections": boxes}, {"boxes": boxes.height, "origin": origin})

        store, rate = self.workspace.store, self.workspace.settings.flights.detections_per_second
        if self._mot_content:
            return store.step("vehicle_detections", 1, {"mot": self._mot_content}, {}, build)
        try:
            inputs: dict[str, Version | str] = {"video": self.raw_flight, "detector": self.detectors.aerial.fingerprint}
            return store.step("vehicle_detections", 1, inputs, {"detections_per_second": rate}, build)
        except FullDiskError:
            raise
        except SetupError as error:
            # Flights that bring their own boxes need no detector, so it must not stop the run.
            raise InputError(f"{self.name} has no detections file, and no detector can stand in. {error}") from error

    @cached_property
    def tracks(self) -> Version:
        def build() -> Output:
            boxes_name = self._mot.name if self._mot else self.name
            tracked = track_flight(self.file, self.vehicle_detections.table(), boxes_name, **self._scale)
            return Output({name: getattr(tracked, name) for name in _TRACKED}, tracked.summary)

        inputs = {"video": self.raw_flight, "detections": self.vehicle_detections}
        return self.workspace.store.step("tracks", 1, inputs, self._scale, build)

    @cached_property
    def vehicle_states(self) -> Version:
        def build() -> Output:
            tracked = Tracked(**{name: self.tracks.table(name) for name in _TRACKED}, summary=self.tracks.summary)
            found = label_flight(tracked, self._corrections)
            return Output({"vehicle_states": found.states, "events": found.events}, found.summary)

        settings = {"corrections": self._corrected_values}
        return self.workspace.store.step("vehicle_states", 1, {"tracks": self.tracks}, settings, build)

    @cached_property
    def state_crops(self) -> Version:
        store = self.workspace.store

        def stored(cut: Cut) -> dict[str, Any]:
            assert cut.picture
            picture, clip = (store.add_picture(encode_jpeg(each)) for each in (cut.picture, cut.clip))
            shown = cut.shown.union(*(self._lookalikes.get(each, ()) for each in cut.shown))
            return {
                **cut.moment,
                "picture": picture,
                "clip": clip,
                "shown": sorted(shown),
                "boxes": list(map(list, cut.boxes)),
            }

        def build() -> Output:
            states, camera = self.vehicle_states.table(), self.tracks.table("camera")
            cutter = Cutter(states, camera, moments := choose_moments(states, camera))
            with self.file.open() as stream:
                pictures = (each for _, each in read_frames(stream, self.name, camera["timestamp"][cutter.frames]))
                cuts = track(cutter.cut(pictures), "Cutting crops", moments.height)
                crops = pl.DataFrame(list(threaded_map(stored, cuts)), _CROPS)
            counts = {state: crops.filter(state=state).height for state in STATES}
            with self.file.open() as stream:
                flight = {"seconds": camera["time"][-1], "is_render": is_render(stream, self.name)}
            return Output({"state_crops": crops}, {"pictures": crops.height, **counts, **flight})

        inputs = {"video": self.raw_flight, "tracks": self.tracks, "states": self.vehicle_states}
        return store.step("state_crops", 1, inputs, {}, build)

    @cached_property
    def _lookalikes(self) -> dict[int, list[int]]:
        return dict(self.tracks.table("lookalikes").group_by("track").agg("earlier").iter_rows())

    @cached_property
    def _mot(self) -> InputFile | None:
        return self.workspace.flight_files.detections(self.name)

    @cached_property
    def _mot_content(self) -> str | None:
        owner = f"{self.kind}/{self.name}/detections"
        return hash_files(self.workspace.store, owner, [self._mot])[self._mot.name] if self._mot else None

    @property
    def _scale(self) -> dict[str, float]:
        given = self.workspace.flight_files.metres_per_pixel(self.name)
        return {"metres_per_pixel": given, "car_length": self.workspace.settings.flights.car_length}

    @cached_property
    def _corrections(self) -> list[Correction]:
        return self.workspace.flight_files.corrections(self.name)

    @property
    def _corrected_values(self) -> list[list[Any]]:
        """Sorted, and without line numbers, so that rows added for other flights change nothing here."""
        return sorted((list(correction[1:]) for correction in self._corrections), key=str)
