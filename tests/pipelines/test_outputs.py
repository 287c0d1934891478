"""What leaves a workspace: the export, MLflow's artifacts and Dagster's previews."""

import base64
import re
import subprocess
import sys

import dagster as dg
import polars as pl
import pytest
from PIL import Image
from upath import UPath

from carview.dataset.export import export_cfv
from carview.errors import CarviewError
from carview.orientation.versions import load_champion
from carview.training.registry import Registry
from carview.workspace import Workspace
from pipelines.instance import open_instance
from tests.pipelines.conftest import HELD_FRAMES
from tests.scenes import body_pixels, draw_car, opened, plate_pixels


@pytest.fixture(scope="module")
def exported(finished_home, tmp_path_factory):
    out = tmp_path_factory.mktemp("export")
    export_cfv(Workspace.open(finished_home).store, UPath(out))
    return out


def test_the_export_has_the_cfv_layout_without_the_held_frames(exported):
    tables = [pl.read_csv(exported / f"{name}.csv") for name in ("train", "val", "test")]
    rows = pl.concat(tables)
    assert rows.columns == ["image_path", "identity", "angle", "x1", "y1", "x2", "y2"]
    assert sorted(rows["image_path"]) == sorted(f"images/{path.name}" for path in (exported / "images").iterdir())
    assert sum(table["identity"].n_unique() for table in tables) == rows["identity"].n_unique() == 6
    assert rows.filter(identity="polo")["angle"].to_list() == [10 * n for n in range(36) if n not in HELD_FRAMES]
    assert "'=golf [1]" in rows["identity"]


def test_an_exported_picture_shows_the_angle_and_box_of_its_row(exported):
    rows = pl.concat(pl.read_csv(exported / f"{name}.csv") for name in ("train", "val", "test"))
    row = rows.filter(identity="polo", angle=90).row(0, named=True)
    assert min(Image.open(exported / row["image_path"]).getpixel((126, 54))) > 230
    assert [row[corner] for corner in ("x1", "y1", "x2", "y2")] == pytest.approx([36, 16, 157, 117], abs=2)


def test_an_export_does_not_mix_with_other_files(finished_home, exported):
    with pytest.raises(CarviewError, match="not an empty folder"):
        export_cfv(Workspace.open(finished_home).store, UPath(exported))


def test_no_plate_leaves_by_any_way(finished_home, exported):
    with open_instance(Workspace.open(finished_home)) as instance:
        values = [
            str(value.value)
            for key in instance.all_asset_keys()
            for record in instance.fetch_materializations(dg.AssetRecordsFilter(key), limit=100).records
            for value in record.asset_materialization.metadata.values()
        ]
    ways_out = {
        "previews": [
            opened(base64.b64decode(data)) for data in re.findall(r"image/jpeg;base64,([^)]+)", "".join(values))
        ],
        "mlflow": [Image.open(path) for path in (finished_home / "mlflow").rglob("*.jpg")],
        "export": [Image.open(path) for path in exported.rglob("*.jpg")],
    }
    assert plate_pixels(draw_car(0)).sum() > 500
    for pictures in ways_out.values():
        assert pictures
        assert all(body_pixels(picture).any() and not plate_pixels(picture).any() for picture in pictures)


def test_the_champion_loads_through_pyfunc_in_a_fresh_process_without_pickle(finished_home, tmp_path):
    registry = Registry(Workspace.open(finished_home))
    draw_car(50).save(tmp_path / "car.png")
    script = (
        "import sys, mlflow, pandas; mlflow.set_tracking_uri(sys.argv[1]);"
        "model = mlflow.pyfunc.load_model('models:/orientation@champion');"
        "print(model.predict(pandas.DataFrame({'image': [open('car.png', 'rb').read()]}))['angle'][0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, registry.uri], cwd=tmp_path, text=True)
    (answer,) = load_champion(registry).predict([tmp_path / "car.png"])
    assert float(printed) == answer.angle
    assert not list((finished_home / "mlflow").rglob("*.pkl"))
