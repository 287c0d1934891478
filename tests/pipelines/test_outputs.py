"""What leaves a workspace: the export, MLflow's artifacts and Dagster's previews."""

import base64
import json
import re
import sys

import dagster as dg
import numpy as np
import onnxruntime
import polars as pl
import pytest
from PIL import Image
from upath import UPath

from carview.dataset.export import export_cfv
from carview.errors import CarviewError
from carview.orientation.preprocessing import stretch
from carview.orientation.versions import load_champion
from carview.training.registry import Registry
from carview.workspace import Workspace
from pipelines.instance import open_instance
from tests.pipelines.commands import carview
from tests.pipelines.conftest import HELD_FRAMES, run, through_pyfunc
from tests.scenes import add_photos, body_pixels, draw_car, held_pixels, opened, plate_pixels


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


def test_no_plate_and_no_held_frame_leaves_by_any_way(finished_home, exported):
    with open_instance(Workspace.open(finished_home)) as instance:
        values = [
            str(value.value)
            for key in instance.all_asset_keys()
            for record in instance.fetch_materializations(dg.AssetRecordsFilter(key), limit=100).records
            for value in record.asset_materialization.metadata.values()
        ]
    (page,) = (path.read_text("utf-8") for path in (finished_home / "mlflow").rglob("report.html"))
    ways_out = {
        "previews": [
            opened(base64.b64decode(data)) for data in re.findall(r"image/jpeg;base64,([^)]+)", "".join(values))
        ],
        "mlflow": [Image.open(path) for path in (finished_home / "mlflow").rglob("*.jpg")],
        "report": [opened(base64.b64decode(data)) for data in re.findall(r'image/jpeg;base64,([^"]+)', page)[::2]],
        "export": [Image.open(path) for path in exported.rglob("*.jpg")],
    }
    assert plate_pixels(draw_car(0)).sum() > 500
    assert held_pixels(draw_car(0, car=False).resize((128, 85))).any()
    for pictures in ways_out.values():
        assert pictures
        assert all(body_pixels(picture).any() and not plate_pixels(picture).any() for picture in pictures)
        assert not any(held_pixels(picture).any() for picture in pictures)
    # Nothing else that is sent out may hold a picture of a car: not a chart, and not a file of another kind.
    charts = [opened(base64.b64decode(data)) for data in re.findall(r"image/png;base64,([^)]+)", "".join(values))]
    charts += [Image.open(path) for path in (finished_home / "mlflow").rglob("*.png")]
    assert not any(plate_pixels(chart).any() or held_pixels(chart).any() for chart in charts)
    others = [path for folder in (finished_home / "mlflow", exported) for path in folder.rglob("*") if path.is_file()]
    assert all(path.suffix == ".jpg" for path in others if b"JFIF\0" in path.read_bytes())


def test_the_audit_says_how_the_export_was_masked_and_links_a_sample_of_it(exported):
    audit = json.loads((exported / "audit.json").read_text())
    images = {f"images/{path.name}" for path in (exported / "images").iterdir()}
    held = 3 * len(HELD_FRAMES)
    assert audit["pictures"].items() >= {"exported": len(images), "held": held, "reviewed": 0, "dropped": 0}.items()
    assert audit["held"] == {"no_vehicle": held}
    assert audit["weights"]["plate"] == {"name": "plate", "digest": "plate", "finds": ["plate"]}
    assert audit["settings"]["mask_confidence"] == 0.05
    assert audit["notices"] == []
    shown = set(re.findall(r'src="([^"]+)"', (exported / "audit.html").read_text("utf-8")))
    assert len(shown) == 60
    assert shown == set(audit["sample"]) < images


def test_the_champion_loads_through_pyfunc_in_a_fresh_process_without_pickle(finished_home, tmp_path):
    draw_car(50).save(photo := tmp_path / "car.png")
    (answer,) = load_champion(Registry(Workspace.open(finished_home))).predict([photo])
    assert through_pyfunc(finished_home, photo) == answer.angle
    assert not list((finished_home / "mlflow").rglob("*.pkl"))


def test_the_champion_exports_to_onnx_with_the_same_answers(finished_home, tmp_path):
    result = carview(finished_home, "export", "--format", "onnx", "--out", tmp_path)
    assert (result.stdout, result.stderr) == (f"Exported {tmp_path / 'orientation-1.onnx'}\n", "")
    data = (tmp_path / "orientation-1.onnx").read_bytes()
    assert sys.prefix.encode() not in data
    champion = load_champion(Registry(Workspace.open(finished_home)))
    pictures = [stretch(draw_car(angle), champion.network.size) for angle in (0, 50, 200)]
    pixels, aspects = (tensor.cpu().numpy() for tensor in champion.tensors(pictures))
    found = onnxruntime.InferenceSession(data).run(["angle", "interval"], {"pixels": pixels, "aspect": aspects})
    assert np.transpose(found) == pytest.approx(np.array(list(champion.answer(pictures))), abs=0.01)


def test_the_report_is_one_page_in_which_names_stay_text(copied_home, tmp_path):
    add_photos(folder := copied_home / "inputs" / "evaluation" / "<i>set", [40])
    (folder / "labels.csv").write_text((folder / "labels.csv").read_text().replace("car-40", "<script>"))
    run(copied_home)
    assert carview(copied_home, "report", "--out", tmp_path / "page.html").returncode == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    scores = Workspace.open(copied_home).store.current("cross_dataset_evaluation").summary["scores"]
    assert all(f"<td>{each['cmae']:.2f}°" in page for each in scores.values())
    assert [text in page for text in ("&lt;i&gt;set", "&lt;script&gt;", "<i>", "<script")] == [True, True, False, False]
    assert {address[:5] for address in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}
