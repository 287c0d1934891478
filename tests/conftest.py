import json
import os
from pathlib import Path

import pytest
from hypothesis import settings
from upath import UPath

from carview.storage.store import Store

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
for name in [name for name in os.environ if name.startswith("CARVIEW_")]:
    del os.environ[name]

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture
def store(tmp_path):
    return Store(UPath(tmp_path / "store"))


@pytest.fixture
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the real data in ../shared is not part of the repository")
    return SHARED


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    """DINOv2's architecture with a few random weights, which keeps a whole run to seconds."""
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("tiny-dinov2")
    Dinov2Model(Dinov2Config(hidden_size=32, num_hidden_layers=1, num_attention_heads=2)).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def local_timm_model(tmp_path_factory):
    """A folder as timm saves one, of its smallest ResNet with random weights."""
    import timm
    from safetensors.torch import save_model

    folder = tmp_path_factory.mktemp("timm")
    save_model(timm.create_model("test_resnet"), folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"architecture": "test_resnet"}))
    return folder


@pytest.fixture(scope="session")
def untrained_yolo(tmp_path_factory):
    """Saves a real YOLO with the given class names and random weights."""
    from carview.detection.yolo import YOLO

    def save(*classes):
        path = tmp_path_factory.mktemp("yolo") / "untrained.pt"
        model = YOLO("yolov8n.yaml")
        model.model = type(model.model)("yolov8n.yaml", nc=len(classes), verbose=False)
        model.model.names = dict(enumerate(classes))
        model.save(path)
        return path

    return save


def write_settings(home, backbone, more=""):
    home.mkdir(parents=True, exist_ok=True)
    (home / "carview.toml").write_text(f"{more}\n[orientation]\nbackbone = '{backbone}'\nepochs = 3\nrenders = 0\n")
    return home


@pytest.fixture
def home(tmp_path, tiny_backbone):
    return write_settings(tmp_path / "home", tiny_backbone)
