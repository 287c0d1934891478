"""More than one angle for a photo: an angle for each car in it, and masked copies with arrows or GradCAM."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from PIL import Image, ImageDraw

from carview.detection.boxes import Box, Detection, main_vehicle, sure_vehicles
from carview.detection.detectors import Detectors, RendersOnlyError
from carview.errors import InputError
from carview.media.drawing import PREDICTION_COLOUR, draw_dial, with_heat
from carview.media.folders import free_path, held_folder
from carview.media.photo import decode_photo, encode_jpeg, read_photo
from carview.orientation.intervals import WHOLE_CIRCLE
from carview.orientation.predictor import Prediction, Predictor
from carview.orientation.preprocessing import Prepared, prepare
from carview.privacy.check import photo_masks
from carview.privacy.flags import View, flags_of
from carview.privacy.gate import masked
from carview.privacy.search import Search
from carview.storage.places import write_whole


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
        vehicles = sure_vehicles(scene := self.detectors.vehicle.detect(picture))
        whole = prepare(data, name, size)
        regions, views = [Box(0, 0, *picture.size)], [whole]
        if self.each_car:
            vehicles.sort(key=lambda vehicle: -vehicle.box.area)
            crops = [self.predictor.view_of(picture, vehicle.box) for vehicle in vehicles]
            regions, views = [region for region, _ in crops], [view for _, view in crops]
        predictions = [Prediction.rounded(name, *answer) for answer in self.predictor.answer(views)]
        if self.each_car:
            pairs = zip(predictions, vehicles, strict=True)
            predictions = [CarPrediction(**asdict(prediction), box=vehicle.box) for prediction, vehicle in pairs]
        if not (self.draw or self.explain):
            return Annotated(name, predictions)

        safe, flag = self._mask(picture, scene)
        copies = {"drawn": safe} if self.draw else {}
        copies |= {"explained": self._explained(safe.copy(), regions, views)} if self.explain else {}
        files = []
        for kind, copy in copies.items():
            _draw_dials(copy, regions, predictions)
            files.append(free_path((held_folder(self.out) if flag else self.out) / f"{path.stem}-{kind}.jpg"))
            write_whole(files[-1], encode_jpeg(copy))
        return Annotated(name, predictions, files, flag)

    def _mask(self, picture: Image.Image, scene: list[Detection]) -> tuple[Image.Image, str | None]:
        search, main = Search(self.detectors), main_vehicle(scene, picture.size)
        angle = self.predictor.sure_angle(picture, main) if main else None
        masks = photo_masks(search, picture, scene, angle)
        flags = flags_of(View(main, angle, masks), search.settings.clear_confidence)
        return masked(picture, masks), next(iter(flags), None)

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
