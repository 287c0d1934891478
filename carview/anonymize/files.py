"""`carview anonymize`: which files are read, where their copies go, and the masking of photos."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from carview.anonymize.results import Anonymized, count_labels
from carview.anonymize.video import anonymize_video, should_show_plate
from carview.detection.boxes import Box, main_vehicle
from carview.detection.detectors import Detectors, RendersOnlyError
from carview.errors import CarviewError, InputError
from carview.media.folders import find_files, free_path, held_folder
from carview.media.photo import decode_photo, encode_jpeg, is_photo, read_photo
from carview.media.video import is_video
from carview.orientation import MODEL_NAME
from carview.privacy.check import photo_masks
from carview.privacy.flags import NO_PLATE, NO_VEHICLE, View, flags_of
from carview.privacy.gate import masked
from carview.privacy.search import Search, masking_notices
from carview.progress import track
from carview.storage.places import write_whole
from carview.training.registry import Registry

if TYPE_CHECKING:
    from carview.orientation.predictor import Predictor


@dataclass(frozen=True)
class Anonymizer:
    detectors: Detectors
    out: Path
    allow_missing_plate: bool = False

    def anonymize(self, paths: Iterable[Path]) -> Iterator[Anonymized | InputError]:
        """A result for each file in order, or the error that says why it has no copy."""
        files, errors = self._files(list(paths))
        yield from errors
        if files and self.detectors.workspace.settings.privacy.skew == "paper" and not self._champion:
            raise CarviewError('skew = "paper" needs a champion to predict angles. Run `carview run`, or change skew.')
        for path, name in track(files, "Masking", len(files)):
            try:
                yield self._video(path, name) if is_video(path.name) else self._photo(path, name)
            except RendersOnlyError as error:
                yield InputError(f"{path}: {error}")
            except InputError as error:
                yield error
            except OSError as error:
                yield InputError(f"{path}: its copy cannot be written ({error}). Check its name and size, and --out.")

    def notices(self) -> list[str]:
        return masking_notices(self.detectors)

    def _files(self, paths: list[Path]) -> tuple[list[tuple[Path, Path]], list[InputError]]:
        outputs = self.out.resolve(), held_folder(self.out)
        if self.out.exists() and not self.out.is_dir():
            raise CarviewError(f"{self.out} is a file. Name a folder with --out.")
        files, errors = find_files(paths, lambda name: is_photo(name) or is_video(name), "photos or videos")
        for path, _ in files:
            if any(path.resolve().is_relative_to(folder) for folder in outputs):
                raise CarviewError(
                    f"{path} is to be masked, and its folder would hold both originals and copies. "
                    "Name a folder outside the inputs with --out."
                )
        return list(dict(files).items()), errors

    def _photo(self, path: Path, name: Path) -> Anonymized:
        picture, search = decode_photo(read_photo(path), str(path)), Search(self.detectors)
        scene, settings = search.scene(picture), search.settings
        vehicle = main_vehicle(scene, picture.size)
        angle = self._angle(picture, vehicle) if settings.skew == "paper" else None
        masks = photo_masks(search, picture, scene, angle)
        excused = {NO_VEHICLE, NO_PLATE} if self.allow_missing_plate or not should_show_plate(vehicle) else set()
        flags = [
            flag for flag in flags_of(View(vehicle, angle, masks), settings.clear_confidence) if flag not in excused
        ]
        if flags == [NO_PLATE] and angle is None:
            flags = flags_of(View(vehicle, self._angle(picture, vehicle), masks), settings.clear_confidence)
        output = free_path((held_folder(self.out) if flags else self.out) / name.with_suffix(".jpg"))
        write_whole(output, encode_jpeg(masked(picture, masks)))
        counts = count_labels(mask.label for mask in masks)
        return Anonymized(str(path), str(output), *counts, next(iter(flags), None))

    def _video(self, path: Path, name: Path) -> Anonymized:
        output = free_path(self.out / name.with_suffix(".mp4"))
        return anonymize_video(self.detectors, path, output, self._angle, self.allow_missing_plate)

    def _angle(self, picture: Image.Image, vehicle: Box | None) -> float | None:
        """Of the main vehicle, if a champion is sure of it."""
        return self._champion.sure_angle(picture, vehicle) if vehicle and self._champion else None

    @cached_property
    def _champion(self) -> "Predictor | None":
        if (version := (registry := Registry(self.detectors.workspace)).champion(MODEL_NAME)) is None:
            return None
        from carview.orientation.versions import load_version

        return load_version(registry, version, self.detectors.compute)
