import numpy as np
import polars as pl

from carview.media.photo import encode_jpeg
from carview.orientation.framing import mark_close_neighbours, training_views
from carview.orientation.preprocessing import prepare
from tests.scenes import body_pixels, draw_car


def pictures(degrees):
    columns = {
        "content": "golf",
        "vehicle": "golf",
        "width": 192,
        "height": 128,
        "x1": 36.0,
        "y1": 16.0,
        "x2": 156.0,
        "y2": 116.0,
    }
    return pl.DataFrame([{"picture": str(degree), "degree": degree, "angle": degree, **columns} for degree in degrees])


def views(degrees):
    return [training_views(row) for row in mark_close_neighbours(pictures(degrees)).iter_rows(named=True)]


def test_a_picture_is_seen_tight_and_wide_and_one_of_them_mirrored():
    data = encode_jpeg(draw_car(90))
    for tight, wide in views(range(0, 360, 30)):
        assert tight.mirror != wide.mirror
        shares = [body_pixels(prepare(data, "car", (224, 168), view.crop).pixels).mean() for view in (tight, wide)]
        assert shares[0] > 0.65
        assert shares[0] > shares[1]
        pixels = prepare(data, "car", (224, 168), tight.crop, tight.mirror).pixels
        lamp_columns = np.nonzero(pixels.min(axis=2) > 240)[1]
        assert (lamp_columns.mean() < 112) == tight.mirror


def test_a_dense_video_gets_one_view_of_each_frame():
    assert {len(frame) for frame in views(range(360))} == {1}
