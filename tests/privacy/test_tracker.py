import cv2
import numpy as np
import polars as pl
import pytest
from PIL import Image

from carview.detection.boxes import Box, Detection
from carview.privacy.gate import masked
from carview.privacy.masks import findings_in, shape_masks
from carview.privacy.tracker import Moment, Tracker
from carview.settings import PrivacySettings
from carview.synthetic.scene import Scene

RATE = 30
WALL = cv2.resize(np.random.default_rng(0).integers(0, 255, (30, 200), np.uint8), (1600, 240))


def pan(offsets, detected, score=0.9):
    """A plate on a wall, seen from each offset. Gives its true box in each frame, and the tracks."""
    tracker, boxes = Tracker(0.25), [Box(400 - offset, 100, 450 - offset, 116) for offset in offsets]
    for frame, offset in enumerate(offsets):
        found = [Detection("plate", score, boxes[frame])] * (frame in detected)
        tracker.add(Moment(frame, frame / RATE, 0, WALL[:, offset : offset + 320].copy(), found))
    return boxes, tracker.table(1)


def is_covered(tracks, frame, box, size=(320, 240)):
    masks = shape_masks(picture := Image.new("RGB", size), findings_in(tracks, frame), PrivacySettings())
    return np.asarray(masked(picture, masks).crop(box.clipped(size).whole_pixels())).all()


@pytest.mark.parametrize("step", [3, 14])
def test_one_sighting_masks_the_plate_from_where_it_enters_to_where_it_leaves(step):
    offsets = list(range(0, 520, step))
    boxes, tracks = pan(offsets, {len(offsets) // 2})
    in_view = [frame for frame, box in enumerate(boxes) if box.clipped((320, 240)).area]
    assert [frame for frame in in_view if not is_covered(tracks, frame, boxes[frame])] == []
    assert tracks.filter(pl.col("frame").is_in(in_view)).select((pl.col("x2") - pl.col("x1")).max()).item() == 50


def test_a_mask_gets_back_through_a_pause_that_is_longer_than_the_frames_kept():
    offsets = [200 + frame % 3 for frame in range(700)]
    boxes, tracks = pan(offsets, {689, 694, 699}, score=0.5)
    assert all(is_covered(tracks, frame, boxes[frame]) for frame in range(0, 700, 7))


def test_one_box_round_part_of_a_plate_does_not_uncover_the_rest():
    tracker, plate = Tracker(0.25), Box(200, 100, 250, 116)
    seen = {0: plate, 5: plate._replace(x1=215), 10: plate}
    for frame in range(12):
        found = [Detection("plate", 0.9, seen[frame])] if frame in seen else []
        tracker.add(Moment(frame, frame / RATE, 0, WALL[:, :320].copy(), found))
    assert all(is_covered(tracker.table(1), frame, plate) for frame in range(12))


def test_a_lone_weak_detection_is_masked_only_briefly():
    _, tracks = pan([200] * 200, {100}, score=0.06)
    assert 80 < tracks["frame"].min() < 95
    assert 105 < tracks["frame"].max() < 120


def test_nothing_is_left_bare_between_two_sightings_however_weak():
    _, tracks = pan([200] * 90, {10, 70}, score=0.06)
    assert set(range(10, 71)) <= set(tracks["frame"])


def test_a_head_that_fills_the_picture_is_masked_up_to_the_looks_before_and_after():
    tracker = Tracker(0.25)
    for frame in range(31):
        found = [Detection("head", 0.5, Box(60, 0, 260, 240))] * (frame == 15)
        tracker.add(Moment(frame, frame / RATE, 0, WALL[:, :320].copy(), found))
    assert tracker.table(1)["frame"].to_list() == list(range(31))


def test_a_rendered_plate_stays_masked_round_to_where_it_is_edge_on():
    scene, tracker, truth, size = Scene(42), Tracker(0.25), {}, (640, 360)
    for frame, camera in enumerate(scene.walk.cameras(180, size)[:45]):
        shot = scene.shoot(camera)
        plates = [each.box for each in shot.sightings if each.label == "plate" and each.is_main]
        if plates:
            truth[frame] = plates[0], abs((camera.angle + 180) % 360 - 180)
        found = [Detection("plate", 0.9, box) for box in plates if truth[frame][1] < 35]
        tracker.add(Moment(frame, frame / 10, frame * 0.04, cv2.cvtColor(shot.picture, cv2.COLOR_RGB2GRAY), found))
    tracks = tracker.table(1)
    carried = [frame for frame, (_, angle) in truth.items() if 35 <= angle < 90]
    assert len(carried) >= 6
    assert [frame for frame in carried if not is_covered(tracks, frame, truth[frame][0], size)] == []
