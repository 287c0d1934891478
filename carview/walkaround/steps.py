"""The steps from one video to its screened pictures."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import polars as pl
from PIL import Image

from carview.dataset.likeness import perceptual_hash
from carview.dataset.source import Source
from carview.detection.boxes import CORNERS
from carview.detection.cache import CachedDetect, cached_detections
from carview.detection.detectors import Detector
from carview.errors import InputError
from carview.media.photo import decode_photo, encode_jpeg
from carview.media.video import index_frames, is_render, read_frames
from carview.parallel import threaded_map
from carview.privacy.screening import SCREENING, screen, screening_summary
from carview.progress import track
from carview.storage.inputs import InputFile, hash_files
from carview.storage.store import Output, Version
from carview.walkaround.balancing import balance, widest_gap
from carview.walkaround.interpolation import interpolate
from carview.walkaround.keys import place_keys
from carview.walkaround.vehicle_track import SIGHTINGS, VehicleTrack, sample_frames, sight
from carview.workspace import Workspace


@dataclass(frozen=True)
class Walkaround(Source):
    kind = "walkarounds"

    @classmethod
    def names(cls, workspace: Workspace) -> list[str]:
        return workspace.label_tables.videos

    def steps(self) -> list[Version]:
        return [*self.labelling_steps(), self.detections, self.anonymized_frames]

    def labelling_steps(self) -> list[Version]:
        return [self.raw_video, self.frames, self.key_angles, self.frame_angles, self.balanced_frames]

    def details(self) -> dict[str, Any]:
        return {"vehicle": self.workspace.label_tables.vehicle(self.name), "content": self.content}

    @property
    def file(self) -> InputFile:
        if (file := self.workspace.files[self.kind].get(self.name)) is None:
            raise InputError(f"{self.name}: it is no longer in {self.workspace.inputs / self.kind}. Put it back.")
        return file

    @cached_property
    def content(self) -> str:
        return hash_files(self.workspace.store, f"{self.kind}/{self.name}", [self.file])[self.name]

    @cached_property
    def raw_video(self) -> Version:
        def build() -> Output:
            identity = {"sha256": self.content, "bytes": self.file.path.stat().st_size}
            return Output({"raw_video": pl.DataFrame([identity])}, identity)

        return self.workspace.store.step("raw_video", 1, {"video": self.content}, {}, build)

    @cached_property
    def frames(self) -> Version:
        def build() -> Output:
            with self.file.open() as stream:
                frames = index_frames(stream, self.name)
            return Output({"frames": frames}, {"frames": frames.height, "seconds": round(frames["time"][-1], 2)})

        return self.workspace.store.step("frames", 1, {"video": self.raw_video}, {}, build)

    @cached_property
    def key_angles(self) -> Version:
        frames, typed = self.frames, self.workspace.label_tables.keys(self.name)

        def build() -> Output:
            keys = place_keys(typed, frames.table(), self.name)
            travelled = keys["travelled"][-1] - keys["travelled"][0]
            direction = "clockwise" if travelled >= 0 else "counter-clockwise"
            return Output({"key_angles": keys}, {"keys": keys.height, "direction": direction, "span": abs(travelled)})

        # Sorted, and without line numbers, so that rows added for other videos change nothing here.
        values = sorted(([key.frame, key.time, key.angle] for key in typed), key=str)
        return self.workspace.store.step("key_angles", 1, {"frames": frames}, {"keys": values}, build)

    @cached_property
    def frame_angles(self) -> Version:
        def build() -> Output:
            angles = interpolate(self.frames.table(), self.key_angles.table())
            summary = {"labelled": angles["angle"].count(), "unlabelled": angles["angle"].null_count()}
            return Output({"frame_angles": angles}, summary)

        return self.workspace.store.step("frame_angles", 1, {"frames": self.frames, "keys": self.key_angles}, {}, build)

    @cached_property
    def balanced_frames(self) -> Version:
        store = self.workspace.store

        def keep(frame: tuple[int, Image.Image]) -> dict[str, Any]:
            timestamp, picture = frame
            stored = store.add_picture(encode_jpeg(picture))
            size = {"width": picture.width, "height": picture.height}
            return {"timestamp": timestamp, "picture": stored, **size, "likeness": perceptual_hash(picture)}

        def build() -> Output:
            kept = balance(self.frame_angles.table())
            pictures = pl.DataFrame(list(threaded_map(keep, self._read(kept, "Saving frames"))))
            gap_start, gap = widest_gap(kept["degree"].to_list())
            summary = {"degrees_covered": kept.height, "widest_gap": gap, "widest_gap_start": gap_start}
            return Output({"balanced_frames": kept.join(pictures, on="timestamp", maintain_order="left")}, summary)

        return store.step("balanced_frames", 1, {"video": self.raw_video, "angles": self.frame_angles}, {}, build)

    @cached_property
    def detections(self) -> Version:
        store, detector = self.workspace.store, self.detectors.vehicle

        def build() -> Output:
            sample = sample_frames(self.frames.table())
            times, rows = dict(sample.select("timestamp", "time").iter_rows()), []
            with self._detecting(detector) as detect:
                for timestamp, picture in self._read(sample, "Finding the vehicle"):
                    time, box, look = sight(times[timestamp], picture, detect(timestamp, picture.copy))
                    rows.append((timestamp, time, *(box or [None] * len(CORNERS)), look))
            sightings = pl.DataFrame(rows, schema=SIGHTINGS, orient="row")
            summary = {"sampled": sightings.height, "with_vehicle": sightings["x1"].count()}
            return Output({"detections": sightings}, {**summary, "vehicle_detector": detector.weights.name})

        inputs = {"video": self.raw_video, "frames": self.frames}
        return store.step("detections", 1, {**inputs, "vehicle_detector": detector.fingerprint}, {}, build)

    @cached_property
    def anonymized_frames(self) -> Version:
        store, detectors, privacy = self.workspace.store, self.detectors, self.workspace.settings.privacy

        def load(row: dict[str, Any]) -> tuple[dict[str, Any], Image.Image]:
            return row, decode_photo(store.read_picture(row["picture"]), self.name)

        def build() -> Output:
            kept, vehicle_track, rows = self.balanced_frames.table(), VehicleTrack(self.detections.table()), []
            with self._detecting(detectors.vehicle) as find_vehicles, self._detecting(detectors.plate) as find_plates:
                for row, picture in track(threaded_map(load, kept.iter_rows(named=True)), "Finding plates", len(kept)):
                    frame = row["timestamp"], picture.copy
                    vehicle = vehicle_track.box_at(row["time"], picture, partial(find_vehicles, *frame))
                    rows.append(screen(row["angle"], vehicle, find_plates(*frame), picture.size, privacy))
            screened = kept.hstack(pl.DataFrame(rows, schema=SCREENING))
            return Output({"anonymized_frames": screened}, {**screening_summary(screened), **detectors.description})

        inputs = {"frames": self.balanced_frames, "vehicle": self.detections}
        screening = detectors.screening_fingerprint
        return store.step("anonymized_frames", 1, {**inputs, "screening": screening}, privacy.model_dump(), build)

    def _detecting(self, detector: Detector) -> AbstractContextManager[CachedDetect]:
        return cached_detections(self.workspace.store, detector, self.content, is_render=self._is_render)

    @cached_property
    def _is_render(self) -> bool:
        with self.file.open() as stream:
            return is_render(stream, self.name)

    def _read(self, frames: pl.DataFrame, description: str) -> Iterator[tuple[int, Image.Image]]:
        with self.file.open() as stream:
            yield from track(read_frames(stream, self.name, frames["timestamp"]), description, frames.height)
