"""Videos without keys, through whole runs."""

import numpy as np
import polars as pl
import pytest

from carview.orientation.predictor import Predictor
from carview.orientation.preprocessing import stretch
from carview.status import workspace_status
from carview.workspace import Workspace
from pipelines.run import Runner
from tests.pipelines.commands import carview
from tests.pipelines.conftest import run
from tests.scenes import add_photos, detectors_for
from tests.walks import errors, lap, write_walk

HALF_A_LAP = range(8, 46)


@pytest.fixture
def skilled_models(monkeypatch):
    """The tiny test backbone learns nothing, so every version answers for the lap's frames by looking them up.

    Gives a list that holds the error which they all make.
    """
    pictures, angles = lap()
    bias, unskilled = [0], Predictor.answer

    def answer(self, given):
        known = np.array([stretch(picture, self.network.size).pixels for picture in pictures], np.float32)[:, ::4]
        for each in given:
            misses = [np.abs(side - each.pixels[::4]).mean((1, 2, 3)) for side in (known, known[:, :, ::-1])]
            side, frame = np.unravel_index(np.argmin(misses), (2, len(known)))
            is_known = misses[side][frame] < 8
            yield ((angles[frame] + bias[0]) * (1, -1)[side] % 360, 5) if is_known else next(unskilled(self, [each]))

    monkeypatch.setattr(Predictor, "answer", answer)
    return bias


def status_of(home, name="new.mp4"):
    return next(video for video in workspace_status(Workspace.open(home))["videos"] if video["name"] == name)


def pictures_of(home, name="new.mp4"):
    return Workspace.open(home).store.require_current("vehicle_split").table().filter(source=name)


def test_the_first_champion_anchors_a_waiting_video_and_no_later_one_moves_it(home, skilled_models):
    truth = write_walk(home / "inputs/walkarounds/new.mp4", HALF_A_LAP)
    report = run(home)
    assert report.errors == []
    assert "new.mp4: It has no key angle, and there is no champion yet" in " ".join(report.notices)
    assert (status_of(home)["state"], status_of(home)["images"]) == ("waiting", 0)
    assert Runner(detectors_for(home)).dry_run() == []

    add_photos(home / "inputs/photos/dealer", range(10, 13))
    report = run(home)
    assert (report.errors, report.ran.count("orientation model")) == ([], 2)
    pictures = pictures_of(home)
    assert errors(pictures["angle"], truth[pictures["frame"]]).mean() < 2
    assert pictures.select("anchor", "split").unique().rows() == [("champion", "train")]
    assert (status_of(home)["state"], status_of(home)["model_version"]) == ("ready", 1)
    assert run(home).ran == []

    skilled_models[0] = 20
    with (home / "carview.toml").open("a") as settings:
        settings.write("seed = 1\n")
    assert run(home).ran == ["orientation model"]
    assert carview(home, "rollback", "--to", 3).returncode == 0
    assert "new.mp4" not in run(home).ran
    assert pictures_of(home).equals(pictures)


def test_a_video_on_which_the_champion_disagrees_waits_for_a_key(copied_home):
    truth = write_walk(copied_home / "inputs/walkarounds/new.mp4", HALF_A_LAP)
    report = run(copied_home)
    assert (report.errors, report.ran) == ([], ["new.mp4"])
    assert "version 1's answers agree on no front" in status_of(copied_home)["waiting"]
    assert run(copied_home).ran == []

    with (copied_home / "inputs/walkarounds/key_angles.csv").open("a") as keys:
        keys.write(f"new.mp4,5,{truth[5]}\n")
    assert run(copied_home, until_dataset=True).errors == []
    pictures = pictures_of(copied_home)
    assert set(pictures["anchor"]) == {"key"}
    assert errors(pictures["angle"], truth[pictures["frame"]]).max() < 5

    with (copied_home / "inputs/walkarounds/key_angles.csv").open("a") as keys:
        keys.write(f"new.mp4,20,{truth[20] + 30}\n")
    for _ in range(2):
        assert run(copied_home, until_dataset=True).notices[0].startswith("new.mp4: The keys at frames 5")


def test_proposed_labels_of_a_test_vehicle_are_left_out(copied_home, skilled_models):
    split = Workspace.open(copied_home).store.require_current("vehicle_split").table()
    write_walk(copied_home / "inputs/walkarounds/new.mp4", HALF_A_LAP)
    vehicle = split.filter(split="test")["given_vehicle"][0]
    pl.DataFrame({"video": "new.mp4", "vehicle": vehicle}).write_csv(copied_home / "inputs/walkarounds/vehicles.csv")
    notices = run(copied_home, until_dataset=True).notices
    assert any(notice.startswith("new.mp4 is left out: its vehicle is in test") for notice in notices)
    assert pictures_of(copied_home).is_empty()


def test_a_lost_key_table_is_an_error_and_relabels_nothing(copied_home):
    (copied_home / "inputs/walkarounds/key_angles.csv").unlink()
    report = run(copied_home)
    assert len(report.errors) == 3
    assert all("key_angles.csv is gone" in error for error in report.errors)
    assert "dataset" not in report.ran


def test_a_misspelt_name_in_the_key_table_costs_no_labels(copied_home):
    keys = copied_home / "inputs/walkarounds/key_angles.csv"
    keys.write_text(keys.read_text().replace("polo.mp4", "pool.mp4"))
    (error,) = run(copied_home).errors
    assert error.startswith("polo.mp4: it had key angles, but key_angles.csv, line 12 now names 'pool.mp4'")
    assert status_of(copied_home, "polo.mp4")["images"] == 36


def test_the_angles_command(tmp_path):
    truth = write_walk(video := tmp_path / "may" / "Golf 1.mp4", HALF_A_LAP)
    home, keys, out = tmp_path / "home", tmp_path / "keys.csv", tmp_path / "angles.csv"
    keys.write_text(f"Video;Time;Angle\njune/Golf 1.mp4;0;77\ngolf 1;0,5;{truth[5]:.1f}\n")
    result = carview(home, "angles", video, "--keys", keys, "--out", out)
    assert result.stdout.startswith("38 of 38 frames"), result.stderr
    assert "Advice: The lap is not closed" in result.stderr
    table = pl.read_csv(out)
    assert table.columns == ["frame", "time", "angle"]
    assert errors(table["angle"], truth).max() < 5
    assert not home.exists()

    linear = carview(home, "angles", video, "--keys", keys, "--out", out, CARVIEW_INTERPOLATION="linear")
    assert linear.returncode == 1
    assert (
        'keys.csv, line 3: this is the only key angle of Golf 1.mp4, and the setting interpolation is "linear"'
        in linear.stderr
    )
    assert "one of the inputs" in carview(home, "angles", video, "--keys", keys, "--out", keys).stderr
    other = video.rename(tmp_path / "polo.mp4")
    assert "it has no row for polo.mp4" in carview(home, "angles", other, "--keys", keys, "--out", out).stderr
