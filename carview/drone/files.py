"""What lies in `flights/`: videos, their detections, `states.csv`, and folders of ready-made crops."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from carview.drone import STATES, state_named
from carview.drone.states.corrections import COLUMNS, FILE, Correction, correction_of
from carview.errors import CarviewError, InputError
from carview.media.photo import is_photo
from carview.media.video import is_video
from carview.settings import FlightSettings
from carview.storage.inputs import InputFile, NameIndex
from carview.storage.video_rows import VideoRows

_DETECTIONS = ".detections.txt"


class FlightFiles:
    def __init__(self, files: Mapping[str, InputFile], settings: FlightSettings) -> None:
        self.videos = list(filter(is_video, files))
        self._settings, self._index = settings, NameIndex(self.videos)
        self._corrections = VideoRows(files, FILE, self._index, COLUMNS)
        photos = {name: PurePosixPath(name).parent for name in files if is_photo(name)}
        self.crops = {name: files[name] for name, folder in photos.items() if state_named(folder.name)}
        """The pictures in folders that are named after a state."""
        self._detections = {
            name[: -len(_DETECTIONS)]: file for name, file in files.items() if name.casefold().endswith(_DETECTIONS)
        }
        sets = {photos[name].parent for name in self.crops}
        strays = {folder for name, folder in photos.items() if name not in self.crops and folder.parent in sets}
        self.notices = [
            *self._corrections.notices,
            *(f"flights/{folder} is not used: crops go in folders named {', '.join(STATES)}." for folder in strays),
            *self._unused("flights/{}" + _DETECTIONS, self._detections),
            *self._unused("flights.metres_per_pixel_by_flight.{}", settings.metres_per_pixel_by_flight),
        ]

    def detections(self, video: str) -> InputFile | None:
        """The MOT file that stands in for the detector."""
        found = [(typed, file) for typed, file in self._detections.items() if video in self._index.matches(typed)]
        for typed, file in found:
            if len(videos := self._index.matches(typed)) > 1:
                raise InputError(f"{file.name} may belong to {' or '.join(videos)}. Name it {video}{_DETECTIONS}.")
        if len(found) > 1:
            raise InputError(f"{video}: both {found[0][1].name} and {found[1][1].name} hold its boxes. Remove one.")
        return found[0][1] if found else None

    def corrections(self, video: str) -> list[Correction]:
        return list(map(correction_of, self._corrections.of(video)))

    def metres_per_pixel(self, video: str) -> float:
        own = self._settings.metres_per_pixel_by_flight.items()
        return next((scale for typed, scale in own if video in self._index.matches(typed)), None) or (
            self._settings.metres_per_pixel
        )

    def test_flights(self) -> list[str]:
        """A name that fits nothing is refused, since the flight that it meant would be trained on."""
        for typed in self._settings.test_flights:
            if not self._index.matches(typed):
                raise CarviewError(
                    f"The setting flights.test_flights names {typed!r}, which is not in flights/. "
                    f"Correct or remove it.{self._index.hint(typed)}"
                )
        return [video for typed in self._settings.test_flights for video in self._index.matches(typed)]

    def _unused(self, form: str, names: Mapping[str, object]) -> list[str]:
        unknown = (typed for typed in names if not self._index.matches(typed))
        return [
            f"{form.format(typed)} is not used: no flight has that name.{self._index.hint(typed)}" for typed in unknown
        ]
