import numpy as np
import polars as pl
import pytest
from PIL import Image

from carview.drone import CLIP_SIDE, CLIP_TILES
from carview.drone.dataset.crops import OUTLINE, Cutter
from carview.drone.dataset.sampling import balanced, choose_moments

FRAMES, RATE, METRES_PER_PIXEL = 200, 10, 0.1
CAMERA = pl.DataFrame(
    {
        "time": np.arange(FRAMES) / RATE,
        "to_ground": np.tile(np.diag([METRES_PER_PIXEL, -METRES_PER_PIXEL, 1]), (FRAMES, 1, 1)),
    }
)


def vehicle(track, x, y, state="safe", speed=0.0):
    """40 by 20 pixels, driving to the right from `x, y`."""
    frames = np.arange(FRAMES)
    x = x + speed / METRES_PER_PIXEL * frames / RATE
    box = {"x1": x - 20, "y1": y - 10.0, "x2": x + 20, "y2": y + 10.0}
    ground = {"x_m": x * METRES_PER_PIXEL, "y_m": -y * METRES_PER_PIXEL, "speed_mps": float(speed), "heading": 0.0}
    labels = {"track": track, "state": pl.Series([state] * FRAMES, dtype=pl.String), "is_corrected": False}
    labels |= {"is_sure": True, "lane": 1}
    return pl.DataFrame({"frame": frames.astype(np.int32), "time": frames / RATE, **box, **ground, **labels})


def cut_one(states):
    """Of track 1 at two seconds, in pictures where each vehicle's red level is 20 times its track."""

    def picture(frame):
        canvas = Image.new("RGB", (1400, 1000), (0, 90, 0))
        for track, *box in states.filter(frame=frame).select("track", "x1", "y1", "x2", "y2").iter_rows():
            canvas.paste((20 * track, 0, 0), tuple(map(round, box)))
        return canvas

    cutter = Cutter(states, CAMERA, pl.DataFrame({"step": [4], "frame": [20], "track": [1]}))
    (cut,) = cutter.cut(map(picture, cutter.frames))
    return cut


def test_a_crop_is_centred_on_its_outlined_target_and_just_holds_the_five_nearest():
    places = [(500, 500), (560, 500), (500, 540), (420, 460), (500, 380), (680, 500), (500, 760), (900, 500)]
    cut = cut_one(pl.concat(vehicle(track, *place) for track, place in enumerate(places, 1)))
    pixels = np.asarray(cut.picture)
    assert pixels.shape == (512, 512, 3)
    assert [track for track in range(1, 9) if (pixels == (20 * track, 0, 0)).all(2).sum() > 900] == [1, 2, 3, 4, 5, 6]
    assert cut.shown == {1, 2, 3, 4, 5, 6}
    assert cut.boxes[0] == pytest.approx((231, 243.5, 281, 268.5), abs=0.2)
    assert tuple(pixels[256, 256]) == (20, 0, 0)
    rows, columns = np.nonzero((pixels == OUTLINE).all(2))
    # The farthest edge is 200 pixels away, so a pixel becomes 1.25.
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == pytest.approx((228, 284, 240, 271), abs=2)


def test_a_clips_tiles_follow_the_vehicle_or_stay_on_the_ground():
    pixels = np.asarray(cut_one(vehicle(1, 300, 500, speed=8)).clip)
    for tile, (step, follows) in enumerate(CLIP_TILES):
        columns = np.nonzero(pixels[48, tile * CLIP_SIDE : (tile + 1) * CLIP_SIDE, 1] < 45)[0]
        # 4 m in a step, at 6 pixels to the metre.
        assert columns.mean() == pytest.approx(47.5 + (0 if follows else 24 * step), abs=0.6)


def test_a_parked_car_gives_three_crops_a_moving_one_a_crop_every_15_metres_and_a_doubtful_one_none():
    states = pl.concat([vehicle(1, 500, 500, "stop"), vehicle(2, 0, 300, speed=6), vehicle(3, 0, 100, None, 6)])
    moments = choose_moments(states, CAMERA)
    assert dict(moments.group_by("track").len().iter_rows()) == {1: 3, 2: 8}


def test_balancing_keeps_a_persons_labels_and_every_vehicle():
    crops = pl.DataFrame(
        {
            "state": ["stop"] * 10 + ["safe"] * 100,
            "vehicle": [0] * 10 + [1] * 91 + list(range(2, 11)),
            "is_corrected": [False] * 10 + [True] * 3 + [False] * 97,
        }
    )
    kept = balanced(crops, least=5)
    assert dict(kept.group_by("state").len().iter_rows()) == {"stop": 10, "safe": 15}
    assert (kept["is_corrected"].sum(), kept["vehicle"].n_unique()) == (3, 11)
