import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from carview.errors import InputError
from carview.storage.tables import Row
from carview.walkaround.anchors import anchor_keys
from carview.walkaround.balancing import balance, widest_gap
from carview.walkaround.keys import place_keys
from carview.walkaround.label_tables import TypedKey
from carview.walkaround.labels import label_frames
from carview.walkaround.path.table import CameraPath


def angles(keys, times=None, *, by_time=False):
    """The angle of each frame, by default of 81 frames at 10 a second."""
    frames = pl.DataFrame({"time": times or np.arange(81) / 10}).with_row_index("frame")
    typed = [
        TypedKey(Row("key_angles.csv", line, {}, False), *((None, place) if by_time else (place, None)), float(angle))
        for line, (place, angle) in enumerate(keys, 2)
    ]
    path = CameraPath.untraced(frames)
    anchors = anchor_keys(place_keys(typed, frames["time"].to_numpy(), "golf.mp4"), path, "golf.mp4")
    return label_frames(frames, path, anchors).table["angle"].to_list()


def test_interpolation_crosses_the_front_without_a_jump():
    assert angles([(0, 350), (4, 10)])[:5] == [350, 355, 0, 5, 10]
    assert angles([(0, 10), (4, -10)])[:5] == [10, 5, 0, 355, 350]


def test_interpolation_follows_time_and_not_frame_numbers():
    assert angles([(0, 0), (3, 100)], times=[0.0, 0.1, 0.8, 1.0]) == [0, 10, 80, 100]


def test_a_key_by_time_goes_to_the_nearest_frame():
    assert angles([(0.12, 10), (0.29, 30)], by_time=True)[:5] == [None, 10, 20, 30, None]


def test_the_papers_keys_close_the_lap_on_the_last_frame():
    labelled = angles([(10 * key, 45 * key) for key in range(8)])
    assert (labelled[75], labelled[80]) == (337.5, 0)


@pytest.mark.parametrize(
    "keys",
    [
        [(11, 0), (30, 120), (50, 240), (70, 315)],
        [(0, 10), (30, 120), (50, 240), (70, 315)],
        [(0, 0), (30, 120), (50, 240), (70, 310)],
        [(0, 0), (5, 340), (10, 315)],
    ],
)
def test_other_keys_leave_the_frames_outside_them_unlabelled(keys):
    labelled = [frame for frame, angle in enumerate(angles(keys)) if angle is not None]
    assert labelled == list(range(keys[0][0], keys[-1][0] + 1))


@pytest.mark.parametrize(
    ("keys", "frame", "expected"),
    [
        ([(0, 0), (20, 270), (60, 90)], 40, 180),
        ([(0, 0), (10, 45), (20, 90), (70, 315)], 40, 180),
        ([(0, 0), (10, 45), (20, 90), (80, 0)], 40, 180),
        ([(0, 0), (10, 45), (20, 35), (30, 90)], 15, 40),
        ([(0, 0), (10, 45), (20, 45), (30, 90)], 15, 45),
        ([(0, 0), (80, 360)], 20, 90),
        ([(0, 0), (70, 315)], 20, 90),
    ],
    ids=["half a lap", "keys skipped", "lap closed", "step back", "stop", "0 to 360", "0 to 315"],
)
def test_the_way_round_follows_the_rest_of_the_walk(keys, frame, expected):
    assert angles(keys)[frame] == expected


@given(st.integers(0, 359), st.sampled_from([1, -1]), st.lists(st.integers(1, 19), min_size=2, max_size=4))
def test_an_even_walk_is_recovered_from_any_keys_under_half_a_lap_apart(start, direction, gaps):
    frames = np.cumsum([0, *gaps]).tolist()
    truth = [(start + direction * 9 * frame) % 360 for frame in range(frames[-1] + 1)]
    assert angles([(frame, truth[frame]) for frame in reversed(frames)])[: len(truth)] == truth


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ([(0, 0), (81, 90)], r"line 3: frame 81 is past the end of golf.mp4 \(81 frames"),
        ([(-1, 0), (5, 90)], "line 2: frame -1 is before the start"),
        ([(0, 0), (5, 90), (5, 100)], "line 4: frame 5 of golf.mp4 is 100° here and 90° on line 3"),
        ([(0, 0), (0, 360)], "the only key angle"),
        ([(0, 0), (40, 180)], "unclear which way round"),
        ([(0, 0), (60, 270)], "unclear which way round"),
        ([(0, 10), (78, 350)], "unclear which way round"),
        ([(0, 0), (70, 45)], "unclear which way round"),
        ([(0, 0), (5, 45), (10, 90), (40, 90), (45, 135)], "line 5: it is unclear which way round"),
        ([(0, 0), (10, 45), (20, 135), (30, 90), (40, 180)], "line 5: it is unclear which way round"),
        ([(0, 0), (10, 45), (20, 90), (30, 315), (40, 180), (50, 225)], "line 5: it is unclear which way round"),
    ],
)
def test_faulty_keys_name_their_line(keys, message):
    with pytest.raises(InputError, match=message):
        angles(keys)


def frames_with(angle, sharpness):
    return pl.DataFrame({"angle": pl.Series(angle, dtype=pl.Float64), "sharpness": sharpness}).with_row_index("frame")


def test_each_degree_gets_its_sharpest_frame_and_an_empty_one_stays_empty():
    kept = balance(frames_with([359.6, 0.0, 0.4, 0.6, 3.0, None], [9, 1, 2, 1, 1, 99]))
    assert kept.select("degree", "frame").rows() == [(0, 0), (1, 3), (3, 4)]


@given(st.lists(st.tuples(st.integers(0, 3599), st.integers(0, 5)), min_size=1))
def test_no_frame_near_a_degree_is_sharper_than_the_one_kept(frames):
    expected = {}
    for tenths, sharpness in frames:
        degree = (tenths + 5) // 10 % 360
        expected[degree] = max(sharpness, expected.get(degree, 0))
    kept = balance(frames_with([tenths / 10 for tenths, _ in frames], [sharpness for _, sharpness in frames]))
    assert sorted(kept.select("degree", "sharpness").rows()) == sorted(expected.items())


def test_the_widest_gap_may_span_the_front():
    assert widest_gap(range(20, 341)) == (341, 39)
    assert widest_gap(range(360))[1] == 0
