import io

import numpy as np
import pytest
from PIL import Image

from carview.errors import InputError
from carview.media.photo import decode_photo
from tests.scenes import draw_car


def saved(picture, kind, **options):
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def test_exif_orientation_is_applied():
    upright, exif = draw_car(50), Image.Exif()
    exif[0x0112] = 6
    assert decode_photo(saved(upright.rotate(90, expand=True), "PNG", exif=exif), "a").tobytes() == upright.tobytes()


def test_sixteen_bits_are_scaled_and_not_clipped():
    grey = Image.fromarray(np.full((4, 4), 0x4000, np.uint16))
    assert decode_photo(saved(grey, "PNG"), "a").getpixel((0, 0)) == (64, 64, 64)


def test_what_transparency_hides_stays_hidden():
    assert decode_photo(saved(Image.new("RGBA", (4, 4), (255, 0, 0, 0)), "PNG"), "a").getpixel((0, 0)) == (255,) * 3


@pytest.mark.parametrize(
    ("data", "message"), [(b"text", "not a photo"), (saved(draw_car(0), "JPEG")[:1500], "truncated or damaged")]
)
def test_a_bad_photo_is_named(data, message):
    with pytest.raises(InputError, match=f"a.jpg: .*{message}"):
        decode_photo(data, "a.jpg")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["AVIF", "WEBP", "PNG", "TIFF"])
def test_no_damage_to_a_photo_escapes_as_another_error(kind):
    whole, refused = saved(draw_car(0), kind), 0
    for start in range(0, 600, 15):
        try:
            decode_photo(whole[:start] + b"\x01" * 8 + whole[start + 8 :], "a")
        except InputError:
            refused += 1
    assert refused
