import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from carview.detection.boxes import Box, Detection
from carview.privacy.gate import masked
from carview.privacy.masks import Finding, shape_masks
from carview.privacy.zones import bumpers, heads
from carview.settings import PrivacySettings
from carview.synthetic.plates import PlateDesign

CAR = Box(0, 0, 400, 300)


def slanted_plate(seed, degrees):
    """A picture, which of its pixels are the plate's, and their box."""
    design = PlateDesign.random(np.random.default_rng(seed))
    plate = Image.fromarray(design.texture[..., :3].astype(np.uint8)).convert("RGBA")
    plate = plate.resize((180, round(180 * design.size[1] / design.size[0])))
    layer = Image.new("RGBA", (400, 300))
    layer.paste(plate, (110, 110))
    layer = layer.rotate(degrees, Image.Resampling.BILINEAR)
    picture = Image.alpha_composite(Image.new("RGBA", layer.size, (90, 20, 20)), layer).convert("RGB")
    return picture, np.asarray(layer)[..., 3] > 127, Box(*layer.getbbox())


def covered(picture, box, angle=None, **settings):
    masks = shape_masks(picture, [Finding("plate", 0.9, box)], PrivacySettings(**settings), CAR, angle)
    return np.asarray(masked(Image.new("RGB", picture.size), masks))[..., 0] > 0


@given(st.integers(0, 99), st.floats(-35, 35))
def test_the_default_skew_never_uncovers_a_plate(seed, degrees):
    picture, plate, box = slanted_plate(seed, degrees)
    assert covered(picture, box)[plate].mean() > 0.995


@pytest.mark.parametrize("degrees", [-20, -12, 12, 20])
def test_a_slanted_plate_costs_a_quarter_fewer_pixels_than_its_box(degrees):
    picture, plate, box = slanted_plate(3, degrees)
    trimmed, whole = ((covered(picture, box, skew=skew) & ~plate).sum() for skew in ("safe", "none"))
    assert trimmed < 0.75 * whole


def test_the_default_mask_says_nothing_of_the_label():
    picture, _, box = slanted_plate(3, 15)
    assert all((covered(picture, box, angle) == covered(picture, box)).all() for angle in (10, 60, 120, 300))


@pytest.mark.parametrize(
    ("angle", "cut"), [(30, "top left"), (150, "top right"), (210, "top left"), (330, "top right")]
)
def test_the_papers_skew_moves_the_corners_of_its_equation(angle, cut):
    box, settings = Box(100, 100, 300, 201), PrivacySettings(skew="paper", skew_fraction=0.4, padding=0)
    (mask,) = shape_masks(Image.new("RGB", (400, 300)), [Finding("plate", 0.9, box)], settings, CAR, angle)
    offset = math.floor(0.4 * 101 * 0.5)
    left, right = (offset, 0) if cut == "top left" else (0, offset)
    assert mask.outline == [(99, 99 + left), (300, 99 + right), (300, 201 - left), (99, 201 - right)]


def test_a_head_is_the_top_of_a_figure_and_all_of_a_portrait_unless_a_face_is_found():
    figure, portrait = (Detection("person", 0.9, box) for box in (Box(0, 100, 60, 300), Box(300, 100, 500, 300)))
    assert [head.box for head in heads([figure, portrait], [])] == [(-6, 82, 66, 154), (300, 82, 500, 300)]
    (head,) = heads([portrait], [Detection("face", 0.9, Box(380, 140, 420, 200))])
    assert head.box == (368, 110, 432, 209)


def test_two_people_do_not_share_one_face():
    people = [Detection("person", 0.9, Box(left, 100, left + 200, 300)) for left in (300, 320)]
    zones = heads(people, [Detection("face", 0.9, Box(380, 140, 420, 200))])
    assert sorted(zone.box.width for zone in zones) == [64, 200]


def test_only_other_near_vehicles_have_their_bumpers_masked():
    main, cab, near, far = Box(300, 200, 900, 600), Box(600, 200, 900, 600), Box(0, 100, 150, 200), Box(0, 0, 60, 40)
    (zone,) = bumpers([Detection("vehicle", 0.9, box) for box in (main, cab, near, far)], (1200, 700))
    assert zone.box == pytest.approx((0, 142, 150, 195))
