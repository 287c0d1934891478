import io

import numpy as np
import polars as pl
import pytest
from PIL import Image

from carview.detection.boxes import Box
from carview.media.photo import encode_jpeg
from carview.privacy.contact_sheet import contact_sheet
from carview.privacy.decisions import Decision, Reviews
from carview.privacy.gate import release
from carview.privacy.masks import MASKS, Finding, shape_masks
from carview.settings import PrivacySettings
from tests.scenes import draw_car

PLATE = Finding("plate", 0.9, Box(76, 96, 116, 110))
OTHER_PLATE = Finding("plate", 0.06, Box(0, 0, 20, 10))


def screened(store, found, *, flag=None, **save_options):
    (picture := draw_car(0)).save(buffer := io.BytesIO(), "JPEG", **save_options)
    masks = [mask.as_row() for mask in shape_masks(picture, found, PrivacySettings())]
    row = {
        "picture": store.add_picture(buffer.getvalue()),
        "masks": masks,
        "flag": flag,
        "content": "a",
        "decisions": 0,
    }
    return pl.DataFrame([row], schema_overrides={"masks": MASKS, "flag": pl.String})


def released(store, pictures):
    return list(release(store, pictures, lambda row, picture: picture))


def test_every_detection_is_filled_solid_with_a_margin_and_the_rest_is_kept(store):
    (picture,) = released(store, screened(store, [PLATE, OTHER_PLATE]))
    is_grey = (np.asarray(picture) == 114).all(2)
    assert is_grey[94:112, 74:118].all()
    assert is_grey[:11, :21].all()
    assert not is_grey[20:93, 50:140].any()


def test_a_picture_does_not_leave_before_a_later_review_is_applied(store):
    pictures = screened(store, [PLATE])
    Reviews(store).add(Decision(action="drop", content="another", name=""))
    assert len(released(store, pictures)) == 1
    Reviews(store).add(Decision(action="drop", content="a", name=""))
    assert released(store, pictures) == []


def test_a_flagged_picture_does_not_leave(store):
    held = screened(store, [], flag="no_plate")
    assert released(store, held) == []
    assert contact_sheet(store, held) is None


def test_a_picture_that_was_never_screened_does_not_leave(store):
    pictures = screened(store, [PLATE])
    assert released(store, pictures.with_columns(masks=pl.lit(None, MASKS))) == []
    with pytest.raises(pl.exceptions.ColumnNotFoundError):
        released(store, pictures.drop("flag", "masks"))


def test_no_metadata_leaves_with_the_pixels(store):
    exif = Image.Exif()
    exif[0x013B] = "secret"
    (picture,) = released(store, screened(store, [PLATE], exif=exif, comment="secret", xmp=b"secret"))
    assert b"secret" not in encode_jpeg(picture)
