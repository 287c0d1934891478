"""Keys and proposals on paths that are given outright."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from carview.errors import InputError
from carview.storage.tables import Row
from carview.walkaround.anchors import anchor_keys
from carview.walkaround.front import consensus
from carview.walkaround.keys import Key
from carview.walkaround.labels import label_frames
from carview.walkaround.path.table import PATH, CameraPath
from tests.walks import errors

# Slowly at first: 0, 0.036, …, 90 at frame 50, 360 at frame 100.
WALK = 0.036 * np.arange(101) ** 2


def labels(keys, travelled=WALK, pieces=None, shots=0):
    frames = pl.DataFrame({"frame": range(len(travelled)), "time": np.arange(len(travelled)) / 10})
    piece = pl.Series([0] * len(travelled) if pieces is None else pieces)
    drift = 0.02 * np.abs(np.diff(travelled, prepend=0)).cumsum()
    # Each piece counts from a place of its own.
    placed = {
        "travelled": piece * 77 + pl.Series(travelled),
        "distance": piece * 0 + 1,
        "drift": piece + pl.Series(drift),
    }
    table = frames.with_columns(shot=shots, piece=piece, is_tracked=piece.is_not_null(), **placed)
    path = CameraPath(table.select(PATH.names()).cast(PATH), {"pieces": 1, "orbit": 0, "fault": None})
    rows = [
        Key(Row("key_angles.csv", line, {}), frame, frame / 10, angle) for line, (frame, angle) in enumerate(keys, 2)
    ]
    return label_frames(frames, path, anchor_keys(rows, path, "golf.mp4"))


def true_keys(*frames, **wrong):
    return [(frame, wrong.get(f"at_{frame}", round(WALK[frame] % 360, 6))) for frame in frames]


@given(
    st.lists(st.integers(-20, 60), min_size=2, max_size=40),
    st.sets(st.integers(0, 39), min_size=1, max_size=5),
    st.integers(0, 359),
)
def test_any_walk_is_recovered_from_any_true_keys(steps, positions, start):
    truth = start + np.cumsum(steps, dtype=float)
    keys = [(frame, truth[frame] % 360) for frame in sorted({position % len(steps) for position in positions})]
    found = labels(keys, truth - start)
    assert errors(found.table["angle"], truth).max() < 1e-5
    assert found.summary["notices"] == []


def test_drift_between_two_keys_is_spread_over_the_way_and_not_over_time():
    table = labels([(0, 0), (50, 96)]).table
    assert table["angle"].gather([0, 25, 50, 60]).to_list() == pytest.approx([0, 24, 96, 135.6])
    assert table["uncertainty"].gather([0, 50]).to_list() == [0, 0]
    assert table["uncertainty"][100] > table["uncertainty"][60] > 0


@pytest.mark.parametrize(("ripple", "left"), [(1, 0), (5, 5)])
def test_a_motors_even_pace_is_kept_unless_the_path_clearly_leaves_it(ripple, left):
    even = 3.0 * np.arange(101)
    found = labels(
        [(frame, even[frame]) for frame in range(0, 101, 20)], even + ripple * np.sin(np.arange(101) * np.pi / 10)
    )
    assert errors(found.table["angle"], even).max() == pytest.approx(left, abs=1e-5)


def test_a_contradicted_key_is_named_and_only_its_two_stretches_are_interpolated():
    found = labels(true_keys(0, 30, 50, 70, 90, at_50=120))
    assert found.table.filter(method="interpolation")["frame"].to_list() == [*range(31, 50), *range(51, 70)]
    assert found.table["angle"].gather([20, 40, 50, 80]).to_list() == pytest.approx([14.4, 76.2, 120, 230.4])
    assert found.table["uncertainty"][40] > 30
    doubt, fallback = found.summary["notices"]
    assert doubt.startswith(
        "The key at frame 50 says 120°, but the camera's path and the other keys put that frame at 90°"
    )
    assert fallback.startswith("Frames 31–49, 51–69 are interpolated")


def test_two_keys_that_contradict_the_path_are_both_named():
    notice = labels([(40, 57.6), (50, 120)]).summary["notices"][0]
    assert notice == "The keys at frames 40 (57.6°) and 50 (120°) miss the camera's path by 30°. Check both."


def test_keys_that_count_counter_clockwise_are_pointed_out():
    keys = [(frame, -angle % 360) for frame, angle in true_keys(0, 30, 50, 70, 90)]
    assert "the other way than the camera does" in labels(keys).summary["notices"][0]


def test_a_key_that_makes_no_sense_either_way_is_refused_with_what_the_path_says():
    with pytest.raises(InputError, match=r"unclear which way round .* put that frame at 90°"):
        labels(true_keys(0, 30, 40, 50, 60, 70, at_50=300))


def test_only_the_broken_part_of_a_stretch_is_interpolated():
    table = labels(true_keys(0, 30, 70, 90), pieces=[0] * 41 + [None] * 19 + [1] * 41).table
    assert table.filter(method="interpolation")["frame"].to_list() == list(range(41, 60))
    assert table["angle"][50] == pytest.approx((57.6 + 129.6) / 2)
    assert errors(table["angle"], WALK)[[*range(41), *range(60, 101)]].max() < 1e-5


def test_a_cutaway_between_keys_and_after_the_papers_last_gets_no_angle():
    pieces = [0] * 41 + [None] * 19 + [1] * 35 + [None] * 6
    shots = pl.Series([0] * 41 + [1] * 19 + [2] * 35 + [3] * 6)
    found = labels(true_keys(0, 30, 70, 93, at_93=315), pieces=pieces, shots=shots)
    assert found.table["angle"].is_null().to_list() == [piece is None for piece in pieces]
    assert found.summary["notices"][0].startswith("Frames 41–59, 95–100 have no angle")


@pytest.mark.parametrize(
    "pieces", [[None] + [0] * 99 + [None], [0] * 49 + [None] * 2 + [1] * 50], ids=["ends", "middle"]
)
@pytest.mark.parametrize("laps", [-1, 1, 2])
def test_a_broken_path_still_shows_which_way_round_and_how_often(pieces, laps):
    found = labels([(0, 0), (100, 360)], laps * WALK, pieces)
    assert errors(found.table["angle"], laps * WALK).max() < 8
    assert found.summary["notices"] == []


@pytest.mark.parametrize(("wrong", "labelled"), [({"at_50": 135}, (0, 50)), ({"at_20": 340}, (20, 100))])
def test_a_contradicted_first_or_last_key_labels_nothing_beyond_it(wrong, labelled):
    frames = labels(true_keys(20, 30, 40, 45, 50, **wrong)).table.drop_nulls("angle")["frame"]
    assert (frames.min(), frames.max()) == labelled


def test_a_cutaway_gets_no_angle_even_without_a_path():
    shots = pl.Series([0] * 41 + [1] * 19 + [2] * 41)
    found = labels(true_keys(0, 30, 70, 90), pieces=pl.Series([None] * 101, dtype=pl.Int64), shots=shots)
    assert found.table.head(91).filter(pl.col("angle").is_null())["frame"].to_list() == list(range(41, 60))


@pytest.mark.parametrize(("frame", "pieces"), [(0, [None] * 5 + [0] * 96), (100, [0] * 96 + [None] * 5)])
def test_an_only_key_in_a_fade_reaches_the_orbit(frame, pieces):
    even = 3.0 * np.arange(101)
    assert errors(labels([(frame, even[frame])], even, pieces).table["angle"], even).max() < 1e-5


def test_an_only_key_off_the_path_is_refused_with_where_the_orbit_is():
    with pytest.raises(InputError, match=r"line 2: .* not known at frame 3\. .* from frame 20 to 100"):
        labels([(3, 0)], pieces=[None] * 20 + [0] * 81)


def test_the_front_is_the_mean_of_the_answers_that_agree():
    travelled = np.arange(0, 360, 10.0)
    angles = (travelled + 358 + np.tile([-4, 4], 18)) % 360
    angles[:6] += 180
    offset, uncertainty, agreement, is_agreed = consensus(angles, np.full(36, 5), travelled)
    assert (offset % 360, agreement) == pytest.approx((358, 30 / 36))
    assert 1 < uncertainty < 4
    assert is_agreed


def test_answers_that_leave_the_path_or_tell_nothing_do_not_agree():
    lap, sure, unsure = np.arange(0, 360, 10.0), np.full(36, 5), np.full(36, 180)
    assert consensus(lap, unsure, lap).is_agreed
    assert not consensus(-lap % 360, sure, lap).is_agreed
    assert not consensus(lap, sure, np.minimum(lap, 560 - lap)).is_agreed
    assert consensus(lap / 6, sure, lap / 6).is_agreed
    assert not consensus(lap / 6, unsure, lap / 6).is_agreed
