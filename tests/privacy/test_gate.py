import io

import numpy as np
import polars as pl
import pytest
from PIL import Image

from carview.detection.boxes import Box, Detection
from carview.media.photo import encode_jpeg
from carview.privacy.contact_sheet import contact_sheet
from carview.privacy.gate import release
from carview.privacy.screening import SCREENING, screen
from carview.settings import PrivacySettings
from tests.scenes import SIZE, draw_car

CAR = Box(40.0, 16.0, 150.0, 116.0)
PLATE = Detection("plate", 0.9, Box(76.0, 96.0, 116.0, 110.0))
WEAK_PLATE = PLATE._replace(score=0.1)
OTHER_PLATE = Detection("plate", 0.9, Box(0.0, 0.0, 20.0, 10.0))


def screened(store, found, *, angle=0, vehicle=CAR, **save_options):
    draw_car(angle).save(buffer := io.BytesIO(), "JPEG", **save_options)
    row = pl.DataFrame([screen(angle, vehicle, found, SIZE, PrivacySettings())], schema=SCREENING)
    return row.with_columns(picture=pl.lit(store.add_picture(buffer.getvalue())), angle=angle)


def released(store, pictures):
    return list(release(store, pictures, lambda row, picture: picture))


@pytest.mark.parametrize(
    ("angle", "vehicle", "found", "flag"),
    [
        (0, CAR, [PLATE], None),
        (90, None, [PLATE], "no_vehicle"),
        (0, CAR, [], "no_plate"),
        (0, CAR, [OTHER_PLATE], "no_plate"),
        (0, CAR, [WEAK_PLATE], "no_plate"),
        (0, CAR, [PLATE._replace(label="face")], "no_plate"),
        *((angle, CAR, [], None) for angle in (75, 105, 255, 285)),
        *((angle, CAR, [], "no_plate") for angle in (74.9, 105.1, 254.9, 285.1)),
    ],
)
def test_the_papers_flags(angle, vehicle, found, flag):
    assert screen(angle, vehicle, found, SIZE, PrivacySettings())["flag"] == flag


def test_every_detection_is_filled_solid_with_a_margin_and_the_rest_is_kept(store):
    (picture,) = released(store, screened(store, [PLATE, OTHER_PLATE._replace(score=0.06)]))
    pixels = np.asarray(picture)
    assert (pixels[94:112, 72:120] == 114).all()
    assert (pixels[:11, :22] == 114).all()
    assert pixels[30, 60, 2] > 200


def test_a_flagged_picture_does_not_leave(store):
    held = screened(store, [])
    assert released(store, held) == []
    assert contact_sheet(store, held) is None


def test_a_picture_that_was_never_screened_does_not_leave(store):
    pictures = screened(store, [PLATE])
    assert released(store, pictures.with_columns(masks=pl.lit(None, SCREENING["masks"]))) == []
    with pytest.raises(pl.exceptions.ColumnNotFoundError):
        released(store, pictures.drop("flag", "masks"))


def test_no_metadata_leaves_with_the_pixels(store):
    exif = Image.Exif()
    exif[0x013B] = "secret"
    (picture,) = released(store, screened(store, [PLATE], exif=exif, comment="secret", xmp=b"secret"))
    assert b"secret" not in encode_jpeg(picture)
