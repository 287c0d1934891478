import polars as pl
import pytest

from carview.errors import InputError
from carview.walkaround.steps import Walkaround
from tests.scenes import add_walkaround, detectors_for, draw_car, write_video


def video(home, name="golf.mp4"):
    detectors = detectors_for(home)
    return Walkaround(detectors.workspace, detectors, name)


def lap(home, without_car=()):
    folder = home / "inputs" / "walkarounds"
    write_video(folder / "golf.mp4", [draw_car(3 * frame, car=frame not in without_car) for frame in range(120)])
    (folder / "key_angles.csv").write_text("video,frame,angle\ngolf,0,0\ngolf,40,120\ngolf,80,240\ngolf,119,357\n")


def test_the_vehicle_is_tracked_between_sampled_frames(home):
    lap(home)
    golf = video(home)
    pictures = golf.finish().table()
    assert golf.detectors.calls.count("vehicle") < 40
    true_left = 48 - 12 * pictures["angle"].radians().sin().abs()
    assert (pictures["x1"] - true_left).abs().max() < 3
    assert pictures["flag"].null_count() == 120


def test_a_side_view_where_the_camera_swings_away_between_samples_is_held(home):
    lap(home, without_car=[29])
    golf = video(home)
    assert golf.finish().table().drop_nulls("flag").select("degree", "flag").rows() == [(87, "no_vehicle")]


def test_a_changed_key_repeats_no_detection(home):
    add_walkaround(home / "inputs", "golf.mp4", 1)
    video(home).finish()
    keys = home / "inputs" / "walkarounds" / "key_angles.csv"
    keys.write_text(keys.read_text().replace(",9,90", ",9,81"))
    golf = video(home)
    assert golf.finish().table().filter(pl.col("frame") == 9)["degree"].item() == 81
    assert golf.detectors.calls == []


def test_a_name_that_fits_two_videos_labels_neither(home):
    for folder in ("may", "june"):
        add_walkaround(home / "inputs", f"{folder}/IMG_1.mp4", 1, keys=False)
    (home / "inputs" / "walkarounds" / "key_angles.csv").write_text("video,frame,angle\nIMG_1,0,0\nIMG_1,9,90\n")
    with pytest.raises(InputError, match=r"may be june/IMG_1\.mp4 or may/IMG_1\.mp4"):
        video(home, "may/IMG_1.mp4").finish()


def test_rows_for_no_video_are_pointed_out(home):
    add_walkaround(home / "inputs", "golf.mp4", 1)
    (home / "inputs" / "walkarounds" / "vehicles.csv").write_text("video,vehicle\ngolff.mp4,a\n")
    (notice,) = video(home).workspace.label_tables.notices
    assert notice.startswith("vehicles.csv, line 2: no video is named 'golff.mp4'")
    assert notice.endswith("Did you mean golf.mp4?")


def test_rows_left_by_a_removed_video_do_not_join_a_namesakes_own(home):
    add_walkaround(home / "inputs", "may/IMG_1.mp4", 1)
    with (home / "inputs" / "walkarounds" / "key_angles.csv").open("a") as keys:
        keys.write("IMG_1.mp4,4,70\n")
    tables = video(home).workspace.label_tables
    assert [key.frame for key in tables.keys("may/IMG_1.mp4")] == [0, 9, 18, 27, 35]
    assert "no video is named 'IMG_1.mp4'" in tables.notices[0]
