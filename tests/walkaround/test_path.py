"""The camera path, from real videos of rendered scenes."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw

from carview.errors import InputError
from carview.synthetic.camera import Camera
from carview.synthetic.scene import Scene
from carview.walkaround.one_video import label_video
from carview.workspace import Workspace
from tests.scenes import write_video
from tests.walks import FRAMES, SIZE, errors, interior, lap, write_walk


@pytest.fixture
def video(tmp_path):
    return tmp_path / "golf.mp4"


def labelled(video, keys=()):
    table = video.with_name("keys.csv")
    table.write_text("frame,angle\n" + "".join(f"{frame},{angle}\n" for frame, angle in keys))
    return label_video(Workspace.open(video.with_name("home")), video, table if keys else None)


def shots(positions, targets):
    scene = Scene(41)
    cameras = [Camera(*map(np.array, pose), 0, 68, SIZE) for pose in zip(positions, targets, strict=True)]
    return [Image.fromarray(scene.shoot(camera).picture) for camera in cameras], [camera.angle for camera in cameras]


def test_one_key_labels_a_whole_uneven_lap(video):
    truth = write_walk(video)
    found = labelled(video, [(30, truth[30])])
    assert errors(found.table["angle"], truth).mean() < 2
    assert errors(found.table["angle"], truth).max() < 4
    assert set(found.table["method"]) == {"path"}
    assert found.capture.summary["is_lap_closed"]


def test_the_other_way_round_with_a_stop_steps_back_and_a_second_lap(video):
    onwards = range(FRAMES - 1, 0, -1)
    truth = write_walk(video, [*onwards[:20], *[onwards[20]] * 8, *onwards[20:12:-1], *onwards[12:], *onwards[:25]])
    found = labelled(video, [(0, truth[0])])
    assert errors(found.table["angle"], truth).max() < 4
    assert found.capture.summary["span"] > 440


def test_part_of_a_lap_is_labelled_and_reported(video):
    truth = write_walk(video, range(10, 45))
    found = labelled(video, [(0, truth[0])])
    assert errors(found.table["angle"], truth).max() < 5
    assert found.capture.summary["advice"][0].startswith("The lap is not closed")


def test_the_longest_orbit_between_cutaways_is_labelled(video):
    truth = write_walk(video, [*range(50, 64), *interior(18), *range(50), *interior(18)])
    table = labelled(video).table
    assert table.drop_nulls("angle")["frame"].to_list() == list(range(32, 82))
    assert errors(table["angle"], truth)[32:82].max() < 5
    assert set(table["anchor"]) == {"first_frame", None}


def test_the_path_carries_on_behind_something_that_briefly_blocks_the_view(video):
    truth = write_walk(video, [*range(30), *[Image.new("RGB", SIZE)] * 2, *range(32, FRAMES)])
    table = labelled(video, [(0, truth[0])]).table
    assert table.filter(method="interpolation")["frame"].to_list() == [30, 31]
    assert table["angle"].null_count() == 0
    assert np.nanmax(errors(table["angle"], truth)) < 4


@pytest.mark.parametrize("shake", [0, 3])
def test_a_turntable_before_a_still_background(video, shake):
    turns = np.radians(np.cumsum(np.linspace(3, 6, 80)))
    pictures, truth = shots([(5.5 * np.cos(turn), 5.5 * np.sin(turn), 1.8) for turn in turns], [(0, 0, 0.5)] * 80)
    platform = Image.new("L", SIZE)
    ImageDraw.Draw(platform).ellipse((40, 55, 344, 215), 255)
    shifts = np.random.default_rng(0).uniform(-shake, shake, (80, 2)).tolist()
    studio = [Image.composite(picture, lap(42)[0][0], platform) for picture in pictures]
    write_video(video, [each.rotate(0, Image.BILINEAR, translate=by) for each, by in zip(studio, shifts, strict=True)])
    assert errors(labelled(video, [(0, truth[0])]).table["angle"], truth).mean() < 5


@pytest.mark.parametrize("motion", ["still", "pan", "drive-by", "overhead"])
def test_a_video_that_is_no_orbit_is_refused_without_keys(video, motion):
    steps = np.linspace(-1, 1, 24)
    positions, targets = {
        "still": ([(5, 2, 1.5)] * 24, [(0, 0, 0.5)] * 24),
        "pan": ([(5 - 0.2 * np.cos(s), 0.2 * np.sin(s), 1.5) for s in steps], [(0, 5 * s, 0.5) for s in steps]),
        "drive-by": ([(3 * s, 4.5, 1.5) for s in steps], [(3 * s, 0, 0.5) for s in steps]),
        "overhead": ([(2 * np.cos(s), 2 * np.sin(s), 9) for s in steps], [(0, 0, 0.5)] * 24),
    }[motion]
    write_video(video, shots(positions, targets)[0])
    with pytest.raises(InputError, match=r"golf\.mp4: it has no key angles, and it shows no orbit \(the camera"):
        labelled(video)


def test_a_short_arc_needs_a_key_or_a_champion_to_count_as_a_car(video):
    write_walk(video, range(16))
    with pytest.raises(InputError, match=r"may be no orbit of a car: the camera goes only \d+° round"):
        labelled(video)


def test_keys_still_label_a_video_on_which_colmap_crashes(video, tmp_path, monkeypatch):
    write_walk(video, range(20))
    (tmp_path / "pycolmap.py").write_text("import os; os.abort()")
    monkeypatch.syspath_prepend(tmp_path)
    found = labelled(video, [(0, 0), (10, 50), (19, 77)])
    assert found.table["angle"][5] == 25
    assert found.notices == ["Its angles are interpolated between the keys at an even pace, as COLMAP fails on it."]

    (tmp_path / "pycolmap.py").write_text("raise ImportError('no libgomp')")
    with pytest.raises(InputError, match=r"COLMAP could not be run on it \(ImportError: no libgomp\)"):
        labelled(video, [(0, 0), (10, 50), (19, 77)])


def test_a_real_hand_held_orbit(shared, tmp_path):
    truth = np.loadtxt(shared / "data/orbits/truth.csv", str, delimiter=",")
    travelled = truth[truth[:, 0] == "bird.mp4", 2].astype(float)
    found = label_video(Workspace.open(tmp_path), shared / "data/orbits/bird.mp4")
    assert errors(found.table["angle"], travelled).max() < 5


@pytest.mark.parametrize("number", range(1, 7))
def test_studio_photos_too_far_apart_to_follow_get_no_false_path(shared, tmp_path, number):
    folder = shared / "data/inputs/walkarounds"
    found = label_video(Workspace.open(tmp_path), folder / f"turntable-{number}.mp4", folder / "key_angles.csv")
    assert errors(found.table["angle"], -22.5 * np.arange(16)).max() < 2
    assert not any(notice.startswith("The key") for notice in found.notices)


def test_colmap_stays_out_of_the_callers_process(video):
    """Importing it would take over SIGTERM, by which Dagster stops a run."""
    write_walk(video, range(35))
    script = (
        "import pathlib, sys; from carview.walkaround.one_video import *; video = pathlib.Path(sys.argv[1]);"
        "print(label_video(Workspace.open(video.parent), video).table['angle'].count(), 'pycolmap' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, video], text=True).split() == ["35", "False"]
