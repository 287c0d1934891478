"""The default head, on made-up tokens whose layout tells the angle exactly."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch

from carview.orientation.head_training import train_head
from carview.orientation.landmarks import COLUMNS, ROWS, _layout
from carview.orientation.model_files import load_head
from carview.settings import OrientationSettings
from carview.training.model_folder import weights_file
from carview.training.resident import Resident
from tests.devices import on_each_device

CHANNELS = 32
PARTS = np.random.default_rng(0).choice([-12, 12], (3, CHANNELS))


def tokens(angle, seed=0):
    """Two parts that stay put and one that circles with the angle, on noise."""
    across, down = math.sin(math.radians(angle)), math.cos(math.radians(angle))
    rows, columns = np.mgrid[:ROWS, :COLUMNS].reshape(2, -1, 1)
    xs, ys = np.array([3.5, 11.5, 7.5 + 3 * across]), np.array([5.5, 5.5, 5.5 + 3 * down])
    patches = np.exp(-((columns - xs) ** 2 + (rows - ys) ** 2) / 2) @ PARTS
    summary = np.tile([12 * across, 12 * down], (1, CHANNELS // 2))
    noise = np.random.default_rng(seed).normal(0, 1, (1 + ROWS * COLUMNS, CHANNELS))
    return (np.concatenate([summary, patches]) + noise).round().astype(np.int8)


@dataclass
class WhatTheViewShows:
    device: torch.device
    scratch: Path

    def features(self, views, description):
        angles = (int(view.picture) * (-1 if view.mirror else 1) for view in views)
        return Resident(enumerate(tokens(angle, seed=angle % 360) for angle in angles), self.device, self.scratch)


def pictures(degrees):
    common = {"collection": "photos", "width": 160, "height": 120, "x1": None, "y1": None, "x2": None, "y2": None}
    return pl.DataFrame([{"picture": str(each), "angle": each, "vehicle": str(each % 4), **common} for each in degrees])


def train_on_the_right_side(device, scratch):
    cache, settings = WhatTheViewShows(device, scratch), OrientationSettings(epochs=2)
    return train_head(pictures(range(0, 181, 3)), pictures(range(200, 340, 7)), cache, settings)


@pytest.fixture(scope="module")
def answer(tmp_path_factory):
    trained = train_on_the_right_side(torch.device("cpu"), tmp_path_factory.mktemp("scratch"))
    head, scale = load_head(weights_file(trained.weights))

    def ask(values):
        estimate = head.estimate(torch.from_numpy(values)[None], torch.tensor([4 / 3]))
        return estimate.angles.item(), estimate.intervals(scale).item()

    return ask


@on_each_device
def test_mirrored_views_teach_the_other_side(device, tmp_path):
    assert train_on_the_right_side(device, tmp_path).best.validation_error < 3


def test_a_layout_is_the_same_wherever_the_car_lies_and_however_large():
    torch.manual_seed(0)
    shares, places = (5 * torch.randn(1, 6, 20)).softmax(dim=2), torch.randn(1, 20, 2)
    moved = _layout(shares, 3 * places + torch.tensor([1.0, -2]))
    assert torch.allclose(moved, _layout(shares, places), atol=0.02)
    assert not torch.allclose(moved, _layout(shares, places * torch.tensor([2.0, 1])), atol=0.1)


def test_a_picture_without_the_landmarks_gets_the_whole_circle(answer):
    other = tokens(130)
    other[1:] = np.random.default_rng(1).normal(0, 12, other[1:].shape)
    assert answer(other)[1] == 180
    assert answer(tokens(130))[1] < 10
