import re

import pytest

from carview.errors import CarviewError
from carview.settings import Settings, commented_defaults, load_settings
from carview.workspace import Workspace


def test_the_commented_file_holds_the_defaults(tmp_path):
    uncommented = re.sub(r"^# ", "", commented_defaults(), flags=re.MULTILINE)
    (tmp_path / "carview.toml").write_text(uncommented)
    assert "\nmask_confidence = 0.05" in uncommented
    assert load_settings(tmp_path) == Settings()


def test_a_variable_overrides_one_setting_and_leaves_its_neighbour(tmp_path, monkeypatch):
    (tmp_path / "carview.toml").write_text("[detectors]\nplate = 'a.pt'\nvehicle = 'b.pt'\n")
    monkeypatch.setenv("CARVIEW_DETECTORS__PLATE", "c.pt")
    assert load_settings(tmp_path).detectors.model_dump() == {
        "plate": "c.pt",
        "vehicle": "b.pt",
        "aerial": "rfonod/geo-trax",
    }


def test_a_detector_s_own_settings_come_before_the_shared_ones(tmp_path, monkeypatch):
    own = "[detector_training.by_name.Night-Plates]\nepochs = 5\nseed = 7"
    (tmp_path / "carview.toml").write_text(f"[detector_training]\nepochs = 9\nbatch_size = 4\n{own}")
    monkeypatch.setenv("CARVIEW_DETECTOR_TRAINING__BY_NAME__NIGHT_PLATES__EPOCHS", "3")
    training = load_settings(tmp_path).detector_training
    night, other = training.recipe("Night-Plates"), training.recipe("aerial")
    assert (night.epochs, night.seed, night.batch_size) == (3, 7, 4)
    assert (other.epochs, other.seed, other.batch_size) == (9, 0, 4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_file_reads_as_windows_editors_save_it(tmp_path, encoding):
    (tmp_path / "carview.toml").write_bytes("inputs = 'vidéos'\r\n".encode(encoding))
    assert load_settings(tmp_path).inputs == "vidéos"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[detectors]\nplates = 'a.pt'", "There is no setting detectors.plates. Did you mean detectors.plate?"),
        ("[privacy]\npadding = -1", "privacy.padding is -1"),
        ("[dataset]\ntest_share = 0.95", "must add up to less than 1"),
        ("device = cpu", "line 1"),
    ],
)
def test_a_faulty_setting_is_named(tmp_path, text, message):
    (tmp_path / "carview.toml").write_text(text)
    with pytest.raises(CarviewError, match=re.escape(message)):
        load_settings(tmp_path)


def test_a_relative_path_is_read_from_where_it_was_typed(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "carview.toml").write_text("inputs = 'footage'")
    monkeypatch.chdir(tmp_path)
    assert str(Workspace.open("home").inputs) == str(tmp_path / "home" / "footage")
    monkeypatch.setenv("CARVIEW_INPUTS", "footage")
    assert str(Workspace.open("home").inputs) == str(tmp_path / "footage")
