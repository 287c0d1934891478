"""The looks that the detectors take at a picture, for all that must be masked."""

from collections.abc import Iterable
from dataclasses import dataclass

from PIL import Image

from carview.detection.boxes import Box, Detection, distinct
from carview.detection.detectors import USUAL_SIDE, Detectors
from carview.privacy.zones import bumpers, heads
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
_TILE = 256, 96


@dataclass(frozen=True)
class Search:
    detectors: Detectors
    is_render: bool = False

    @property
    def settings(self) -> PrivacySettings:
        return self.detectors.workspace.settings.privacy

    def scene(self, picture: Image.Image) -> list[Detection]:
        """The vehicles and people."""
        return self.detectors.vehicle.detect(picture, is_render=self.is_render)

    def glance(self, picture: Image.Image) -> list[Detection]:
        """The plate detector's one usual look."""
        return self._look(picture, USUAL_SIDE)

    def peek(self, picture: Image.Image, spots: list[Box]) -> list[Detection]:
        """One quick look at a few small places, stacked into a picture of their own."""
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

    def thorough(self, picture: Image.Image, scene: list[Detection]) -> list[Detection]:
        """The whole picture at two sizes, each vehicle that is small in those on its own, and the zones."""
        found, finest = self.glance(picture), self.detectors.plate.side_for(picture.size)
        if finest > _WORTHWHILE_GAIN * USUAL_SIDE:
            found += _small(self._look(picture, finest), Box(0, 0, *picture.size), picture.size)
        scale = finest / max(picture.size)
        for vehicle in distinct([each for each in scene if each.label != "person"]):
            corners = vehicle.box.grown(*[_CROP_MARGIN] * 4).clipped(picture.size).whole_pixels()
            region = Box(*corners)
            length = max(region.width, region.height)
            side = round(min(_MOST_ENLARGED * length, USUAL_SIDE))
            if length >= _SMALLEST_VEHICLE and side > _WORTHWHILE_GAIN * scale * length:
                found += _small(self._look(picture.crop(corners), side), region, picture.size)
        zones = bumpers(scene, picture.size) if self.settings.mask_bumpers else []
        return merged(found + heads(scene) + zones)

    def _look(self, picture: Image.Image, side: int) -> list[Detection]:
        return self.detectors.plate.look(picture, side, is_render=self.is_render)


def face_notices(labels: Iterable[str]) -> list[str]:
    """From all that the two detectors can find."""
    if {"face", "person"}.intersection(labels):
        return []
    return ["Faces are not masked: the plate detector has no face class, and the vehicle detector no person class."]


def merged(found: list[Detection]) -> list[Detection]:
    """Each thing once, at its best score and in a box that holds all of its boxes."""
    kept: list[tuple[Detection, Box]] = []
    for detection in sorted(found, key=lambda each: -each.score):
        for position, (best, hull) in enumerate(kept):
            if best.label == detection.label and best.box.overlap(detection.box) >= _SAME_THING:
                kept[position] = best, hull.hull(detection.box)
                break
        else:
            kept.append((detection, detection.box))
    return [best._replace(box=hull) for best, hull in kept]


def _window(spot: Box, size: tuple[int, int]) -> Box:
    """Round the spot, in a tile's shape, and no larger in the stack than in a 1080p frame."""
    scale = max(max(size) / 1920, 1.5 * spot.width / _TILE[0], 1.5 * spot.height / _TILE[1], 0.5)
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
