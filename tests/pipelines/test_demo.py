import json
import os
import re
import shutil

import numpy as np
import polars as pl
import pytest
from PIL import Image

from carview.dataset.export import export_cfv
from carview.detection.detectors import Detectors
from carview.errors import CarviewError
from carview.privacy.gate import MASK_COLOUR, releasable, release
from carview.storage.places import locate
from carview.synthetic.demo import DETECTOR, open_demo
from carview.synthetic.film import PLATE_CORNERS
from carview.training.device import Compute
from carview.workspace import Workspace
from pipelines.run import Runner
from tests.pipelines.commands import carview, refusing_hub
from tests.scenes import add_photos, add_walkaround

SHORTER = "import carview.synthetic.demo as demo; demo.SEEDS, demo.SECONDS, demo.FLIGHT_SECONDS = range(1, 4), 5, 8"


@pytest.fixture(scope="module")
def demo(tmp_path_factory, tiny_backbone):
    """A demo that is refused its download, and then runs in a shell that is set up for other work."""
    folder = tmp_path_factory.mktemp("demo")
    with refusing_hub() as endpoint:
        refused = carview(folder / "home", "demo", HF_ENDPOINT=endpoint, HF_HUB_CACHE=folder / "hub")
    shell = {
        "CARVIEW_ORIENTATION__BACKBONE": tiny_backbone,
        "CARVIEW_STORAGE": folder / "own-storage",
        "CARVIEW_DETECTORS__PLATE": "missing.pt",
        "CARVIEW_MLFLOW__TRACKING_URI": f"sqlite:///{folder / 'own.db'}",
    }
    return folder / "home", refused, carview(folder / "home", "demo", prelude=SHORTER, **shell)


@pytest.fixture
def copied_demo(demo, tmp_path, tiny_backbone, monkeypatch):
    monkeypatch.setenv("CARVIEW_ORIENTATION__BACKBONE", str(tiny_backbone))
    return shutil.copytree(demo[0], tmp_path / "copy")


def run(home):
    return Runner(Detectors(Workspace.open(home), Compute("cpu"))).run()


def test_a_refused_download_is_explained_before_any_rendering(demo):
    _, refused, _ = demo
    assert refused.returncode == 1
    assert "facebook/dinov2-small: the model could not be downloaded" in refused.stderr
    assert "CARVIEW_ORIENTATION__BACKBONE" in refused.stderr
    assert "Rendering" not in refused.stderr


def test_the_demo_ends_with_its_figures_and_the_next_commands(demo):
    home, _, result = demo
    assert result.returncode == 0, result.stderr
    status = json.loads(carview(home, "status", "--json").stdout)
    assert [video["state"] for video in status["videos"]] == ["ready"] * 3
    assert [flight["state"] for flight in status["flights"]] == ["ready"]
    assert f"{status['state_dataset']['images']} crops" in result.stdout
    assert f"{status['dataset']['images']} images" in result.stdout
    assert f"is {status['models']['orientation']['scores']['test']['cmae']:.1f}° off" in result.stdout
    assert re.search(rf"CARVIEW_HOME={re.escape(str(home))} \S+ ui\n", result.stdout)
    assert "CARVIEW_STORAGE= " in result.stdout
    assert re.search(r"CARVIEW_HOME=my-cars \S+ init\n", result.stdout)


def test_the_demo_leaves_the_users_storage_and_registry_alone(demo):
    assert not list(demo[0].parent.glob("own*"))


def test_the_demos_detector_hides_the_true_plates_and_lets_most_pictures_out(demo):
    home = demo[0]
    store = Workspace.open(home).store
    pictures = store.require_current("vehicle_split").table()
    assert releasable(pictures).height > 0.75 * pictures.height

    def centres_are_masked(row, picture):
        truth = pl.read_csv(home / "truth" / row["source"].replace(".mp4", "-objects.csv"), infer_schema_length=None)
        plates = truth.filter(pl.col("pixels") > 150, frame=row["frame"], label="plate", is_main=True)
        centres = plates.select(PLATE_CORNERS).to_numpy().reshape(-1, 4, 2).mean(axis=1)
        return [picture.getpixel(tuple(centre.astype(int))) == MASK_COLOUR for centre in centres]

    masked = np.concatenate(list(release(store, pictures, centres_are_masked)))
    assert len(masked) >= 20
    assert masked.all()


@pytest.mark.parametrize("kind", ["video", "photos"])
def test_the_demos_detector_is_never_used_on_a_users_inputs(copied_demo, tmp_path, kind):
    before = releasable(Workspace.open(copied_demo).store.require_current("vehicle_split").table()).height
    if kind == "video":
        add_walkaround(copied_demo / "inputs", "golf.mp4", 0)
    else:
        add_photos(copied_demo / "inputs" / "photos" / "dealer", range(2))
    (error,) = run(copied_demo).errors
    assert re.match(r"(golf\.mp4|dealer): demo-detector\.pt knows only carview's renders", error)
    assert export_cfv(Workspace.open(copied_demo).store, locate("out", tmp_path)).exported == before


def test_the_weights_are_refused_under_another_name_too(tmp_path, monkeypatch):
    monkeypatch.setenv("CARVIEW_DETECTORS__VEHICLE", str(shutil.copyfile(DETECTOR, tmp_path / "best.pt")))
    with pytest.raises(CarviewError, match=r"best\.pt knows only.*detectors\.vehicle"):
        Detectors(Workspace.open(tmp_path), Compute("cpu")).vehicle.detect(Image.new("RGB", (64, 64)))
    assert DETECTOR.stat().st_size < 6_000_000


def test_the_demos_model_can_be_scored_on_a_users_photos_without_masking_them(copied_demo):
    add_photos(copied_demo / "inputs" / "evaluation" / "street", range(2))
    assert run(copied_demo).errors == []
    store = Workspace.open(copied_demo).store
    assert store.require_current("cross_dataset_evaluation").summary["scores"]["evaluation/street"]["pictures"] == 8
    assert not (store.root / "caches" / "detections" / "photos").exists()


def test_the_demo_never_moves_into_a_folder_that_holds_other_work(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | {"CARVIEW_HOME": str(tmp_path / "mine")})
    monkeypatch.chdir(tmp_path)
    Workspace.open().create()
    shutil.copy(DETECTOR, tmp_path / "mine")
    before = sorted((tmp_path / "mine").rglob("*"))
    assert open_demo().home == tmp_path / "carview-demo"
    assert sorted((tmp_path / "mine").rglob("*")) == before

    (tmp_path / "carview-demo" / "carview.toml").write_text("[detectors]\nplate = 'real.pt'\n")
    with pytest.raises(CarviewError, match="holds files that are not the demo's"):
        open_demo()
