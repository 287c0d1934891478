"""More than one angle for a photo: an angle for each car in it, and masked copies with arrows or GradCAM."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path

from PIL import Image, ImageDraw

from carview.detection.boxes import Box, Detection, distinct, main_vehicle
from carview.detection.detectors import Detectors, RendersOnlyError
from carview.errors import InputError
from carview.media.drawing import PREDICTION_COLOUR, draw_dial, with_heat
from carview.media.photo import decode_photo, encode_jpeg, read_photo
from carview.orientation.intervals import WHOLE_CIRCLE
from carview.orientation.predictor import Prediction, Predictor
from carview.orientation.preprocessing import Prepared, prepare, stretch
from carview.privacy.gate import masked
from carview.privacy.screening import screen
from carview.storage.places import write_whole

_CROP_MARGIN = 0.03


@dataclass(frozen=True)
class CarPrediction(Prediction):
    box: tuple[float, float, float, float]
    """x1, y1, x2, y2 in pixels of the upright photo."""


@dataclass(frozen=True)
class Annotated:
    image: str
    predictions: list[Prediction]
    """One for the photo, or one for each car, the largest first."""
    files: list[Path] = field(default_factory=list)
    flag: str | None = None
    """Why the files are set apart, if they are: a plate may still show in them."""


@dataclass(frozen=True)
class Annotator:
    predictor: Predictor
    detectors: Detectors
    each_car: bool = False
    draw: bool = False
    explain: bool = False
    out: Path = Path("predictions")

    @property
    def held_folder(self) -> Path:
        out = self.out.resolve()
        return out.parent / f"{out.name}-held"

    def annotate(self, photos: Iterable[Path]) -> Iterator[Annotated | InputError]:
        """An answer for each photo in order, or the error that says why it has none."""
        if not (self.each_car or self.draw or self.explain):
            answers = self.predictor.predict(photos)
            yield from (each if isinstance(each, InputError) else Annotated(each.image, [each]) for each in answers)
            return
        for path in photos:
            try:
                yield self._annotate(path)
            except RendersOnlyError as error:
                yield InputError(f"{path}: {error}")
            except InputError as error:
                yield error

    def _annotate(self, path: Path) -> Annotated:
        name, size = str(path), self.predictor.network.size
        picture = decode_photo(data := read_photo(path), name)
        vehicles = distinct(self.detectors.vehicle.detect(picture))
        whole = prepare(data, name, size)
        regions, views = [Box(0, 0, *picture.size)], [whole]
        if self.each_car:
            vehicles.sort(key=lambda vehicle: -vehicle.box.area)
            regions = [vehicle.box.grown(*[_CROP_MARGIN] * 4).clipped(picture.size) for vehicle in vehicles]
            views = [stretch(picture, size, region) for region in regions]
        predictions = [Prediction.rounded(name, *answer) for answer in self.predictor.answer(views)]
        if self.each_car:
            pairs = zip(predictions, vehicles, strict=True)
            predictions = [CarPrediction(**asdict(prediction), box=vehicle.box) for prediction, vehicle in pairs]
        if not (self.draw or self.explain):
            return Annotated(name, predictions)

        safe, flag = self._mask(picture, vehicles, predictions)
        copies = {"drawn": safe} if self.draw else {}
        copies |= {"explained": self._explained(safe.copy(), regions, views)} if self.explain else {}
        files = []
        for kind, copy in copies.items():
            _draw_dials(copy, regions, predictions)
            files.append(_free_path(self.held_folder if flag else self.out, f"{path.stem}-{kind}"))
            write_whole(files[-1], encode_jpeg(copy))
        return Annotated(name, predictions, files, flag)

    def _mask(
        self, picture: Image.Image, vehicles: list[Detection], predictions: list[Prediction]
    ) -> tuple[Image.Image, str | None]:
        main, plates = main_vehicle(vehicles, picture.size), self.detectors.plate.detect(picture)
        own = [each for each in predictions if not isinstance(each, CarPrediction) or each.box == main]
        # A side view is excused from showing a plate, so a guess at one must be sure. 0° is never excused.
        angle = own[0].angle if own and own[0].interval <= 15 else 0
        screening = screen(angle, main, plates, picture.size, self.detectors.workspace.settings.privacy)
        return masked(picture, screening["masks"]), screening["flag"]

    def _explained(self, picture: Image.Image, regions: list[Box], views: list[Prepared]) -> Image.Image:
        from carview.orientation.explanation import heat_maps

        plain = picture.copy()
        for region, heat in zip(regions, heat_maps(self.predictor, views), strict=True):
            left, top, right, bottom = map(round, region)
            window = left, top, max(right, left + 1), max(bottom, top + 1)
            picture.paste(with_heat(plain.crop(window), heat), window)
        return picture


def _draw_dials(picture: Image.Image, regions: list[Box], predictions: list[Prediction]) -> None:
    longer_side = max(picture.size)
    # The largest car last, so that its dial lies on top.
    for region, prediction in zip(regions[::-1], predictions[::-1], strict=True):
        side = max(30, min(max(longer_side / 30, region.width / 5), longer_side / 9))
        text = f"{round(prediction.angle) % 360}° ± {prediction.interval:.0f}"
        corner = min(region.x1, max(0, picture.width - 2.5 * side)), min(region.y1, max(0, picture.height - side))
        if isinstance(prediction, CarPrediction):
            ImageDraw.Draw(picture).rectangle(prediction.box, None, PREDICTION_COLOUR, max(1, round(side / 30)))
            if prediction.interval >= WHOLE_CIRCLE:
                continue
        draw_dial(picture, corner, side, [(prediction.angle, PREDICTION_COLOUR, text)])


def _free_path(folder: Path, stem: str) -> Path:
    """No file is ever replaced: it may be a user's own, or that of another photo with the same name."""
    paths = (folder / f"{stem}{f'-{number}' * (number > 1)}.jpg" for number in count(1))
    return next(path for path in paths if not path.exists())
