import csv
import subprocess
from importlib.metadata import distribution

import pytest
import torch
from PIL import Image

from carview.detection.boxes import Box, Detection, main_vehicle
from carview.detection.detectors import Detectors
from carview.doctor import trials
from carview.errors import SetupError
from carview.privacy.search import Search
from carview.training.device import Compute
from carview.workspace import Workspace

DETR = "facebook/detr-resnet-50"


@pytest.fixture
def detectors(tmp_path, monkeypatch):
    def with_settings(**roles):
        for role, model in roles.items():
            monkeypatch.setenv(f"CARVIEW_DETECTORS__{role.upper()}", str(model))
        return Detectors(Workspace.open(tmp_path), Compute("cpu"))

    return with_settings


def test_detr_finds_the_bus_and_the_faces_beside_it_are_masked(detectors, untrained_yolo):
    picture = Image.open(distribution("ultralytics-opencv-headless").locate_file("ultralytics/assets/bus.jpg"))
    search = Search(detectors(vehicle=DETR, plate=untrained_yolo("plate")))
    scene = search.scene(picture)
    assert main_vehicle(scene, picture.size).overlap(Box(20, 230, 805, 745)) > 0.85
    heads = [each.box for each in search.thorough(picture, scene) if each.label == "head"]
    for face in (Box(110, 415, 158, 475), Box(268, 420, 310, 475)):
        assert any(head.intersection(face) == face and head.height < 250 for head in heads)


def test_a_real_plate_model_finds_real_plates(detectors, shared):
    weights = subprocess.run(["bash", shared / "bin" / "plate-weights"], capture_output=True, text=True, check=True)
    detector = detectors(plate=weights.stdout.strip()).plate
    for row in list(csv.DictReader((shared / "data" / "plates" / "plates.csv").read_text().splitlines()))[:3]:
        truth = Box(*(float(row[corner]) for corner in ("x1", "y1", "x3", "y3")))
        found = detector.detect(Image.open(shared / "data" / "plates" / row["image"]))
        best = max(found, key=lambda detection: detection.score).box
        assert best.intersection(truth).area > 0.9 * truth.area
        assert best.area < 3 * truth.area


def test_classes_are_matched_by_name_and_signs_stay_unmasked(detectors, untrained_yolo):
    labels = detectors(plate=untrained_yolo("sign", "License_Plate", "face", "template")).plate.labels
    assert labels == {"License_Plate": "plate", "face": "face"}


@pytest.mark.parametrize("classes", [("sign", "face"), ("car", "plate", "fork")])
def test_a_model_without_licence_plates_is_refused(detectors, untrained_yolo, classes):
    with pytest.raises(SetupError, match=r"no plate class.*detectors\.plate"):
        detectors(plate=untrained_yolo(*classes)).plate.detect(Image.new("RGB", (64, 64)))


def test_ultralytics_leaves_torchs_threads_and_pillow_alone(detectors, untrained_yolo):
    detector = detectors(plate=untrained_yolo("plate")).plate
    threads = torch.get_num_threads()
    torch.set_num_threads(9)
    detector.detect(Image.new("RGB", (64, 64)))
    after = torch.get_num_threads()
    torch.set_num_threads(threads)
    assert (after, Image.open.__module__) == (9, "PIL.Image")


def test_missing_and_broken_weights_name_the_setting(detectors, tmp_path):
    with pytest.raises(SetupError, match=r"no such file.*CARVIEW_DETECTORS__PLATE"):
        _ = detectors(plate="weights/plate.pt").plate
    (tmp_path / "broken.pt").write_text("not weights")
    with pytest.raises(SetupError, match=r"broken\.pt: it does not load as a detector.*detectors\.plate"):
        _ = detectors(plate="broken.pt").plate.labels


def test_the_fingerprint_follows_the_weights_and_not_their_path(detectors, tmp_path):
    for name, content in (("a.pt", "one"), ("b.pt", "one"), ("c.pt", "two")):
        (tmp_path / name).write_text(content)
    first, copy, other = (detectors(plate=name).plate.fingerprint for name in ("a.pt", "b.pt", "c.pt"))
    assert first == copy != other


def test_the_main_vehicle_is_not_a_larger_neighbour_at_the_edge():
    filmed, neighbour = Box(400, 200, 600, 350), Box(0, 0, 250, 500)
    assert main_vehicle([Detection("vehicle", 1, neighbour), Detection("vehicle", 1, filmed)], (1000, 500)) == filmed


def test_weights_load_from_a_path_that_ultralytics_would_rewrite(detectors, untrained_yolo, tmp_path):
    (tmp_path / "o'brien").mkdir()
    (tmp_path / "o'brien" / "yolov5n.pt").write_bytes(untrained_yolo("plate").read_bytes())
    assert detectors(plate="o'brien/yolov5n.pt").plate.labels == {"plate": "plate"}


def test_aerial_classes_are_matched_by_name_and_two_wheelers_are_dropped(detectors, untrained_yolo):
    weights = untrained_yolo("pedestrian", "Car", "Bus", "TRUCK", "Motorcycle", "van", "pickup", "vehicle", "tricycle")
    cars = dict.fromkeys(("Car", "van", "pickup", "vehicle"), "car")
    assert detectors(aerial=weights).aerial.labels == {**cars, "TRUCK": "truck", "Bus": "bus"}


@pytest.mark.parametrize("architecture", ["yolov8n.yaml", "yolo11n.yaml", "yolo26n.yaml"])
def test_a_yolo_run_directly_gives_the_boxes_that_ultralytics_decodes(architecture):
    from carview.detection.yolo import YOLO
    from carview.detection.yolo.direct import DirectYolo

    torch.manual_seed(0)
    model = YOLO(architecture).model.eval()
    head = model.model[-1]
    head._end2end = False
    for branch in head.cv2:
        # Boxes about a cell wide, so that no two are averaged.
        branch[-1].bias.data = (torch.rand(4, head.reg_max) / 2 + 0.25 - torch.arange(head.reg_max)).flatten()
    pixels = torch.randint(256, (64, 96, 3), dtype=torch.uint8)
    with torch.no_grad():
        decoded = model(pixels.permute(2, 0, 1)[None] / 255)[0][0, :4].T.tolist()
    expected = [Box(x, y, x, y).widened(width / 2, height / 2) for x, y, width, height in decoded]
    found = DirectYolo(model, torch.device("cpu")).detect(pixels.numpy(), 0)
    assert len(found) > 3
    assert all(max(map(each.box.overlap, expected)) > 0.97 for each in found)


@pytest.mark.parametrize(
    ("files", "is_tried"), [((), False), (("a.mp4", "a.detections.txt"), False), (("a.mp4", "b.detections.txt"), True)]
)
def test_the_doctor_tries_the_aerial_detector_only_for_a_flight_that_needs_it(tmp_path, files, is_tried):
    workspace = Workspace.open(tmp_path)
    workspace.create()
    for name in files:
        (tmp_path / "inputs" / "flights" / name).write_text("content")
    assert ("aerial detector" in trials(workspace)) == is_tried
