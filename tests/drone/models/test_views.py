"""Finding the target's outline, and the road view that follows from it."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from carview.drone.models.outline import find_outline, without_outline
from carview.drone.models.views import road_view
from carview.media.photo import encode_jpeg


def crop(length, degrees=0, *, colour="navy", has_outline=True):
    """A car 2.5 times as long as it is wide, between lines that lie its width from its centre, after JPEG."""
    width, picture = length / 2.5, Image.new("RGB", (1024, 1024), (90, 90, 90))
    draw = ImageDraw.Draw(picture)
    for side in (-width, width):
        draw.line([0, 512 + side, 1024, 512 + side], "white", 4)
    draw.rectangle([512 - length / 2, 512 - width / 2, 511 + length / 2, 511 + width / 2], colour)
    picture = picture.rotate(degrees, Image.Resampling.BILINEAR).crop((256, 256, 768, 768))
    cos, sin = np.abs([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    across, down = (length * cos + width * sin) / 2 + 3, (length * sin + width * cos) / 2 + 3
    if has_outline:
        ImageDraw.Draw(picture).rectangle([256 - across, 256 - down, 256 + across, 256 + down], None, "magenta", 2)
    return Image.open(io.BytesIO(encode_jpeg(picture)))


def test_the_outline_is_found_and_can_be_hidden():
    assert find_outline(crop(100)) == pytest.approx((52, 22), abs=1)
    assert find_outline(without_outline(crop(100))) is None


def test_a_purple_car_is_no_outline():
    assert find_outline(crop(100, colour=(150, 30, 150), has_outline=False)) is None


@pytest.mark.parametrize(("length", "degrees"), [(50, 0), (100, 20), (80, 45), (110, -70)])
def test_a_road_view_is_level_and_at_one_scale_whatever_the_crops(length, degrees):
    grey = road_view(crop(length, degrees)).min(axis=2).astype(float)
    for columns in (slice(88, 98), slice(158, 168)):
        profile = grey[:, columns].mean(axis=1)
        # A car is 11 pixels wide in a view, whose middle lies between rows 63 and 64.
        assert (profile[:64].argmax(), 64 + profile[64:].argmax()) == pytest.approx((52.5, 74.5), abs=1.6)


@pytest.mark.parametrize("size", [(1, 1), (17, 33), (900, 40)])
def test_a_crop_of_any_size_has_a_view(size):
    assert road_view(without_outline(Image.new("RGB", size, "grey"))).shape == (128, 256, 3)
