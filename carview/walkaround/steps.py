"""The steps from one video to its screened pictures."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl
from PIL import Image

from carview.dataset.source import VideoSource
from carview.dataset.stored_photos import DECODED, decoded_row
from carview.detection.detectors import REVISION
from carview.errors import InputError
from carview.media.photo import encode_jpeg
from carview.media.video import every_frame, index_frames, is_render, read_frames
from carview.parallel import threaded_map
from carview.privacy.search import Search
from carview.privacy.survey import carry
from carview.privacy.tracker import TRACKS
from carview.progress import track
from carview.storage.places import fingerprint
from carview.storage.store import Output, Version
from carview.training.registry import Registry
from carview.walkaround.anchors import FIRST_FRAME, KEY, Anchors, anchor_keys, no_orbit
from carview.walkaround.balancing import balance, widest_gap
from carview.walkaround.capture import report_capture
from carview.walkaround.front import anchors_of, ask_champion
from carview.walkaround.keys import place_keys
from carview.walkaround.labels import label_frames
from carview.walkaround.masking import screen_frames, sight_all
from carview.walkaround.path.table import CameraPath
from carview.walkaround.path.trace import find_path
from carview.walkaround.proposals import stored_proposal
from carview.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

_PICTURES = pl.Schema([("timestamp", pl.Int64), *DECODED.items()])


@dataclass(frozen=True)
class Walkaround(VideoSource):
    kind = "walkarounds"

    @classmethod
    def names(cls, workspace: Workspace) -> list[str]:
        return workspace.label_tables.videos

    def steps(self) -> list[Version]:
        return [*self.labelling_steps(), self.detections, self.capture_report, self.anonymized_frames]

    def labelling_steps(self) -> list[Version]:
        return [self.raw_video, self.frames, self.camera_path, self.key_angles, self.frame_angles, self.balanced_frames]

    def details(self) -> dict[str, Any]:
        return {"vehicle": self.workspace.label_tables.vehicle(self.name), "content": self.content}

    def remarks(self) -> dict[str, Any]:
        steps = (self.state()["finished"] or {}).get("steps", {})
        found = (
            self.workspace.store.find(step, steps.get(step, "none")) for step in ("frame_angles", "capture_report")
        )
        labels, capture = (version.summary if version else {} for version in found)
        remarks = {name: labels.get(name) for name in ("anchor", "model_version", "waiting", "is_contradicted")}
        return {**remarks, "notices": labels.get("notices", []), "advice": capture.get("advice", [])}

    @cached_property
    def raw_video(self) -> Version:
        return self.identity("raw_video")

    @cached_property
    def frames(self) -> Version:
        def build() -> Output:
            with self.file.open() as stream:
                frames = index_frames(stream, self.name)
            return Output({"frames": frames}, {"frames": frames.height, "seconds": round(frames["time"][-1], 2)})

        return self.workspace.store.step("frames", 1, {"video": self.raw_video}, {}, build)

    @cached_property
    def camera_path(self) -> Version:
        method = self.workspace.settings.interpolation

        def build() -> Output:
            with self.file.open() as stream:
                path = find_path(stream, self.name, self.frames.table(), method)
            return Output({"camera_path": path.table}, path.summary)

        inputs = {"video": self.raw_video, "frames": self.frames}
        return self.workspace.store.step("camera_path", 1, inputs, {"interpolation": method}, build)

    @cached_property
    def key_angles(self) -> Version:
        inputs: dict[str, Version | str] = {
            "frames": self.frames,
            "path": self.camera_path,
            "orbit": fingerprint(self.camera_path.summary),
        }
        typed = self.workspace.label_tables.keys(self.name)
        proposal = None if typed else self._proposal()

        def build() -> Output:
            frames, path = self.frames.table(), self._path
            keys = place_keys(typed, frames["time"].to_numpy(), self.name)
            anchors = anchor_keys(keys, path, self.name) if keys else anchors_of(proposal, frames, path, self.name)
            return Output({"key_angles": anchors.table}, anchors.summary)

        # Sorted, and without line numbers, so that rows added for other videos change nothing here.
        values = sorted(([key.frame, key.time, key.angle] for key in typed), key=str)
        return self.workspace.store.step("key_angles", 2, inputs, {"keys": values, "proposal": proposal}, build)

    @cached_property
    def frame_angles(self) -> Version:
        keys = self.key_angles

        def build() -> Output:
            labels = label_frames(self.frames.table(), self._path, Anchors(keys.table(), keys.summary))
            return Output({"frame_angles": labels.table}, labels.summary)

        # The keys by version, since their summary is handed on too.
        inputs = {"frames": self.frames, "path": self.camera_path, "keys": keys}
        return self.workspace.store.step("frame_angles", 2, inputs, {"keys": keys.fingerprint}, build)

    @cached_property
    def capture_report(self) -> Version:
        def build() -> Output:
            report = report_capture(self.frame_angles.table(), self.detections.table())
            return Output({"capture_report": report.table}, report.summary)

        inputs = {"angles": self.frame_angles, "vehicle": self.detections}
        return self.workspace.store.step("capture_report", 1, inputs, {}, build)

    @cached_property
    def balanced_frames(self) -> Version:
        store = self.workspace.store

        def keep(frame: tuple[int, Image.Image]) -> dict[str, Any]:
            timestamp, picture = frame
            return {"timestamp": timestamp, **decoded_row(store.add_picture(encode_jpeg(picture)), picture)}

        def build() -> Output:
            # A video that waits for its front keeps no picture, since another front picks other frames.
            kept = balance(self.frame_angles.table().filter(pl.col("anchor") != FIRST_FRAME))
            pictures = pl.DataFrame(list(threaded_map(keep, self._read(kept, "Saving frames"))), _PICTURES)
            gap_start, gap = widest_gap(kept["degree"].to_list())
            summary = {"degrees_covered": kept.height, "widest_gap": gap, "widest_gap_start": gap_start}
            return Output({"balanced_frames": kept.join(pictures, on="timestamp", maintain_order="left")}, summary)

        return store.step("balanced_frames", 1, {"video": self.raw_video, "angles": self.frame_angles}, {}, build)

    @cached_property
    def detections(self) -> Version:
        """The main vehicle on a sample of the frames and, in `tracks`, all that must be masked in every one."""
        detectors, privacy = self.detectors, self.workspace.settings.privacy

        def build() -> Output:
            with self.file.open() as stream:
                frames = every_frame(stream, self.name, "Finding plates")
                sightings, tracks = sight_all(self._search, self.content, self.name, frames, self.frames.table())
            summary = {"sampled": sightings.height, "with_vehicle": sightings["x1"].count()}
            found = {"tracks": tracks["track"].n_unique(), "vehicle_detector": detectors.vehicle.weights.name}
            return Output({"detections": sightings, "tracks": tracks}, {**summary, **found})

        weights = {"vehicle_detector": detectors.vehicle.fingerprint, "plate_detector": detectors.plate.fingerprint}
        inputs: dict[str, Version | str] = {"video": self.raw_video, "frames": self.frames, **weights}
        settings = privacy.model_dump(include={"clear_confidence", "mask_bumpers"})
        return self.workspace.store.step("detections", 3, inputs, settings, build)

    @cached_property
    def drawn_masks(self) -> Version:
        """The masks that reviewers have drawn, carried along the video."""
        marks = [
            (each.stretches[0][0], each.drawn) for each in self.workspace.reviews.standing(self.content) if each.drawn
        ]

        def build() -> Output:
            with self.file.open() as stream:
                frames = every_frame(stream, self.name, "Carrying drawn masks")
                return Output(
                    {"drawn_masks": carry(frames, self.name, marks) if marks else pl.DataFrame(schema=TRACKS)}
                )

        return self.workspace.store.step("drawn_masks", REVISION, {"video": self.raw_video}, {"marks": marks}, build)

    @cached_property
    def anonymized_frames(self) -> Version:
        workspace, detectors = self.workspace, self.detectors

        def build() -> Output:
            kept, found = self.balanced_frames.table(), self.detections
            tracks = found.table("tracks"), self.drawn_masks.table()
            pictures, summary = screen_frames(self._search, self.content, kept, found.table(), *tracks)
            return Output({"anonymized_frames": pictures}, {**summary, **detectors.description})

        inputs = {"frames": self.balanced_frames, "found": self.detections}
        settings = {**workspace.settings.privacy.model_dump(), "decisions": workspace.reviews.ids_of([self.content])}
        screening = {"video": self.content, "screening": detectors.screening_fingerprint}
        return workspace.store.step("anonymized_frames", 2, {**inputs, **screening}, settings, build)

    @property
    def _path(self) -> CameraPath:
        return CameraPath(self.camera_path.table(), self.camera_path.summary)

    def _proposal(self) -> dict[str, Any] | None:
        """The champion's front, for a video without keys."""
        if (mishap := self.workspace.label_tables.mishap(self.name)) and self.remarks()["anchor"] == KEY:
            raise InputError(f"{self.name}: it had key angles, but {mishap}")
        if self.camera_path.summary["fault"]:
            raise no_orbit(self._path, self.name)
        registry = Registry(self.workspace)

        def ask(champion: "ModelVersion") -> dict[str, Any]:
            with self.file.open() as stream:
                return ask_champion(registry, champion, stream, self.name, self.frames.table(), self._path)

        return stored_proposal(registry, self.content, self.camera_path.content, ask)

    @cached_property
    def _search(self) -> Search:
        with self.file.open() as stream:
            return Search(self.detectors, is_render(stream, self.name))

    def _read(self, frames: pl.DataFrame, description: str) -> Iterator[tuple[int, Image.Image]]:
        with self.file.open() as stream:
            yield from track(read_frames(stream, self.name, frames["timestamp"]), description, frames.height)
