import math

import numpy as np
import polars as pl
import torch

from carview.media.photo import encode_jpeg
from carview.orientation.framing import mark_close_neighbours, training_views
from carview.orientation.head_training import train_head
from carview.orientation.network import Geometry
from carview.orientation.preprocessing import prepare
from carview.settings import OrientationSettings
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
        shares = [body_pixels(prepare(data, "car", (224, 168), view.crop)).mean() for view in (tight, wide)]
        assert shares[0] > 0.65
        assert shares[0] > shares[1]
        lamp_columns = np.nonzero(prepare(data, "car", (224, 168), tight.crop, tight.mirror).min(axis=2) > 240)[1]
        assert (lamp_columns.mean() < 112) == tight.mirror


def test_a_dense_video_gets_one_view_of_each_frame():
    assert {len(frame) for frame in views(range(360))} == {1}


def test_a_mirrored_view_teaches_the_other_side():
    class WhatTheViewShows:
        """Features that tell the angle in the view exactly, so that only a wrong label can cause an error."""

        geometry = Geometry()

        def features(self, views, description):
            radians = torch.tensor([math.radians(int(view.picture)) * (-1 if view.mirror else 1) for view in views])
            return torch.stack([radians.sin(), radians.cos()], dim=1)[:, None].repeat(1, 16, 8)

    right_side, left_side = pictures(range(0, 181, 3)), pictures(range(200, 340, 7))
    output = train_head(right_side, left_side, WhatTheViewShows(), torch.device("cpu"), OrientationSettings(epochs=3))
    assert output.summary["validation_cmae"] < 3
