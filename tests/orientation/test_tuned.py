"""Whole timm networks, under each head."""

import numpy as np
import onnxruntime
import polars as pl
import pytest
import torch
from safetensors.torch import load_file

from carview.errors import SetupError
from carview.media.photo import encode_jpeg
from carview.orientation.backbones import find_backbone
from carview.orientation.explanation import heat_maps
from carview.orientation.fine_tuning import fine_tune, start_network
from carview.orientation.onnx_export import to_onnx
from carview.orientation.predictor import Predictor
from carview.orientation.preprocessing import stretch
from carview.orientation.tuned import TunedNetwork
from carview.settings import OrientationSettings
from carview.training.device import Compute
from carview.workspace import Workspace
from tests.devices import on_each_device
from tests.scenes import SIZE, draw_car


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace.open(tmp_path)
    workspace.create()
    return workspace


def backbone_of(workspace, **values):
    settings = OrientationSettings(**{"recipe": "paper", "image_size": 32, **values})
    return find_backbone(workspace, settings, "orientation.backbone"), settings


def drawn(workspace, angles):
    common = {
        "collection": "a",
        "vehicle": "golf",
        "width": SIZE[0],
        "height": SIZE[1],
        "x1": None,
        "y1": None,
        "x2": None,
        "y2": None,
    }
    names = [workspace.store.add_picture(encode_jpeg(draw_car(angle, angle))) for angle in angles]
    return pl.DataFrame(
        [{"picture": name, "angle": angle, **common} for name, angle in zip(names, angles, strict=True)]
    )


@on_each_device
@pytest.mark.parametrize(
    ("recipe", "head", "most"),
    [
        ("fine_tune", "bins", 10),
        ("paper", "classification", 20),
        ("paper", "regression", 30),
        ("paper", "multi_task", 30),
    ],
)
def test_each_head_learns(workspace, device, recipe, head, most):
    values = {"epochs": 12, "batch_size": 16, "learning_rate": 0.003, "augmentation": "none", "image_size": 48}
    backbone, settings = backbone_of(
        workspace, recipe=recipe, backbone="test_resnet", start="random", head=head, **values
    )
    # The flips of fine_tune must teach it the left side.
    train = drawn(workspace, range(0, 181, 2) if recipe == "fine_tune" else range(0, 360, 2))
    validation = drawn(workspace, range(195, 345, 10))
    network = start_network(backbone, settings)
    trained = fine_tune(network, train, validation, workspace, Compute(device.type), settings, None)
    assert trained.best.validation_error < most


def test_the_regression_loss_is_the_error_the_short_way_round():
    network = TunedNetwork("test_resnet", "regression", 32)
    torch.nn.init.zeros_(network.turns.weight)
    torch.nn.init.constant_(network.turns.bias, torch.tensor(350 / 360).logit().item())
    assert network.loss(torch.zeros(2, 32, 32, 3), torch.tensor([10.0, 340])).item() == pytest.approx(15, abs=0.01)


@pytest.mark.parametrize(
    ("name", "architecture"),
    [("ResNet-18", "resnet18"), ("convnext-s", "convnext_small"), ("Swin-S", "swin_small_patch4_window7_224")],
)
def test_the_papers_backbones_go_by_its_names(workspace, name, architecture):
    assert backbone_of(workspace, backbone=name, start="random")[0].architecture.startswith(f"{architecture}.")


def test_an_unknown_backbone_gets_the_nearest_name(workspace):
    with pytest.raises(SetupError, match=r"resnet81 is not a timm backbone.*resnet18.*orientation\.backbone"):
        backbone_of(workspace, backbone="resnet81")


def test_a_local_timm_folder_gives_the_first_weights(workspace, local_timm_model):
    weights, folder = load_file(local_timm_model / "model.safetensors"), str(local_timm_model)
    starts = [start_network(*backbone_of(workspace, backbone=folder, start=each)) for each in ("imagenet", "random")]
    name = "layer1.0.conv1.weight"
    assert [torch.equal(each.backbone.state_dict()[name], weights[name]) for each in starts] == [True, False]


@pytest.mark.parametrize(
    ("architecture", "side"),
    [("resnet18", 2), ("convnext_atto", 2), ("swin_tiny_patch4_window7_224", 2), ("test_vit", 4)],
)
def test_gradcam_maps_each_kind_of_backbone(architecture, side):
    torch.manual_seed(0)
    predictor = Predictor(TunedNetwork(architecture, "multi_task", 64), Compute("cpu"))
    maps = heat_maps(predictor, [stretch(draw_car(angle), (64, 64)) for angle in (0, 90)])
    assert [(heat.shape, heat.min() >= 0, heat.max()) for heat in maps] == [((side, side), True, 1)] * 2
    assert not np.array_equal(*maps)


@pytest.mark.parametrize("head", ["bins", "multi_task"])
def test_onnx_gives_the_same_answers_for_a_batch_of_any_size(head):
    torch.manual_seed(0)
    network = TunedNetwork("test_convnext", head, 32)
    pixels, aspects = torch.randint(256, (3, 32, 32, 3), dtype=torch.uint8), torch.ones(3)
    session = onnxruntime.InferenceSession(to_onnx(network))
    found = session.run(["angle", "interval"], {"pixels": pixels.numpy(), "aspect": aspects.numpy()})
    assert np.array(found) == pytest.approx(torch.stack(network(pixels, aspects)).detach().numpy(), abs=0.01)
