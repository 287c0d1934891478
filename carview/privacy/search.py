"""The looks that the detectors take at a picture, for all that must be masked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from PIL import Image

from carview.detection.boxes import Box, Detection, distinct, main_vehicle
from carview.detection.detectors import USUAL_SIDE, Detectors
from carview.privacy.zones import heads
from carview.settings import PrivacySettings

# A vehicle is enlarged to the usual side, but no more than this many times.
_MOST_ENLARGED = 3
_CROP_MARGIN = 0.08
# The plate of a vehicle shorter than this is a few pixels high.
_SMALLEST_VEHICLE = 48
# Another look must enlarge by more than this to find anything new.
_WORTHWHILE_GAIN = 1.25
# The height, as a share of the picture's longer side, from which the usual look sees a plate well.
_LARGE = 0.05
_SAME_THING = 0.5
# A plate is under a tenth of its vehicle's box.
_WHOLE_VEHICLE = 0.3
_PLAINLY = 0.5
_OTHER_SIDES = 320, 480, 960
_TILE = 288, 128


@dataclass(frozen=True)
class Search:
    detectors: Detectors
    is_render: bool = False
    vehicles: Sequence[Box] = ()
    """Those known to be in the picture. From above, a plate detector takes a whole car for a plate."""

    @property
    def settings(self) -> PrivacySettings:
        return self.detectors.workspace.settings.privacy

    def scene(self, picture: Image.Image) -> list[Detection]:
        """The vehicles and people."""
        return self.detectors.vehicle.detect(picture, is_render=self.is_render)

    def glance(self, picture: Image.Image) -> list[Detection]:
        """The plate detector's one usual look."""
        return self._possible(self._look(picture, USUAL_SIDE))

    def peek(self, picture: Image.Image, spots: list[Box]) -> list[Detection]:
        """A quick look at a few places. One that is large enough to be a vehicle is looked at as one."""
        large = [spot for spot in spots if min(spot.width, spot.height) > _LARGE * max(picture.size)]
        found = [each for spot in large for each in self._closer(picture, spot, 0)]
        return self._possible(found + self._stacked(picture, [spot for spot in spots if spot not in large]))

    def thorough(self, picture: Image.Image, scene: list[Detection], *, in_detail: bool = True) -> list[Detection]:
        """The whole picture at two sizes, each vehicle that is small in those on its own, and every person's head."""
        found, finest = self.glance(picture), self.detectors.plate.side_for(picture.size) if in_detail else USUAL_SIDE
        if finest > _WORTHWHILE_GAIN * USUAL_SIDE:
            found += _small(self._look(picture, finest), Box(0, 0, *picture.size), picture.size)
        for vehicle in distinct([each for each in scene if each.label != "person"]):
            found += self._closer(picture, vehicle.box, max(finest, USUAL_SIDE) / max(picture.size))
        found = merged(self._possible(found))
        return found + heads(scene, found)

    def photo(self, picture: Image.Image, scene: list[Detection]) -> list[Detection]:
        """As `thorough`. A photo has no other frame to go by, so one without a plain plate is tried at more sizes."""
        found = self.thorough(picture, scene)
        vehicle = main_vehicle(scene, picture.size) or Box(0, 0, *picture.size)
        if any(label == "plate" and score >= _PLAINLY and vehicle.holds(*box.centre) for label, score, box in found):
            return found
        sides = (side for side in _OTHER_SIDES if side <= max(picture.size))
        return merged(found + self._possible([each for side in sides for each in self._look(picture, side)]))

    def _possible(self, found: list[Detection]) -> list[Detection]:
        return [
            each
            for each in found
            if each.label != "plate" or all(each.box.overlap(vehicle) < _WHOLE_VEHICLE for vehicle in self.vehicles)
        ]

    def _closer(self, picture: Image.Image, vehicle: Box, scale: float) -> list[Detection]:
        """A look at it alone, unless the `scale` at which it has been seen is nearly as large."""
        corners = vehicle.grown(*[_CROP_MARGIN] * 4).clipped(picture.size).whole_pixels()
        region = Box(*corners)
        length = max(region.width, region.height)
        side = round(min(_MOST_ENLARGED * length, USUAL_SIDE))
        if length < _SMALLEST_VEHICLE or side <= _WORTHWHILE_GAIN * scale * length:
            return []
        return _small(self._look(picture.crop(corners), side), region, picture.size)

    def _stacked(self, picture: Image.Image, spots: list[Box]) -> list[Detection]:
        """One look for them all, as tiles of a picture of their own."""
        if not spots:
            return []
        width, height = _TILE
        windows = [_window(spot, picture.size) for spot in spots]
        stack = Image.new("RGB", (width, height * len(windows)))
        for position, window in enumerate(windows):
            stack.paste(picture.crop(window.whole_pixels()).resize(_TILE), (0, position * height))
        found = []
        for each in self._look(stack, max(stack.size)):
            window = windows[position := int(each.box.centre[1] // height)]
            box = each.box.moved(0, -position * height).clipped(_TILE).scaled(window.width / width)
            # With so little round it, a wheel or a window passes for an upright plate.
            if box.area and (each.label != "plate" or box.width > box.height):
                found += _small([each._replace(box=box)], window, picture.size)
        return found

    def _look(self, picture: Image.Image, side: int) -> list[Detection]:
        return self.detectors.plate.look(picture, side, is_render=self.is_render)


def face_notices(labels: Iterable[str]) -> list[str]:
    """From all that the two detectors can find."""
    if {"face", "person"}.intersection(labels):
        return []
    return ["Faces are not masked: the plate detector has no face class, and the vehicle detector no person class."]


def masking_notices(detectors: Detectors) -> list[str]:
    """It loads both detectors."""
    return face_notices({*detectors.plate.labels.values(), *detectors.vehicle.labels.values()})


def merged(found: list[Detection]) -> list[Detection]:
    """Each thing once, at its best score and in a box that holds all of its likelier boxes."""
    kept: list[tuple[Detection, Box]] = []
    for detection in sorted(found, key=lambda each: -each.score):
        for position, (best, hull) in enumerate(kept):
            if best.label == detection.label and best.box.overlap(detection.box) >= _SAME_THING:
                kept[position] = best, hull.hull(detection.box) if detection.score >= best.score / 2 else hull
                break
        else:
            kept.append((detection, detection.box))
    return [best._replace(box=hull) for best, hull in kept]


def _window(spot: Box, size: tuple[int, int]) -> Box:
    """Round the spot, in a tile's shape, and close: without a car round it, a plate is found only if it is large."""
    scale = max(max(size) / 4800, 1.3 * spot.width / _TILE[0], 1.3 * spot.height / _TILE[1], 0.4)
    return Box(*Box(*spot.centre, *spot.centre).widened(scale * _TILE[0] / 2, scale * _TILE[1] / 2).whole_pixels())


def _small(found: list[Detection], region: Box, size: tuple[int, int]) -> list[Detection]:
    """What a closer look at `region` adds, in the picture's pixels.

    Its large finds are nearly all windows and wheels, so they count only if they are long like a plate, and likely.
    """
    kept = []
    for label, score, box in found:
        if label != "plate" or box.height < _LARGE * max(size) or (box.width > 1.5 * box.height and score >= 0.25):
            # Where the region cuts a thing off, as much again may lie outside.
            gaps = box.x1, box.y1, region.width - box.x2, region.height - box.y2
            whole = box.moved(region.x1, region.y1).grown(*(float(gap < 1.5) for gap in gaps))
            kept.append(Detection(label, score, whole.clipped(size)))
    return [each for each in kept if each.box.area]
