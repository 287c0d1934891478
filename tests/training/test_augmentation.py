import numpy as np
import pytest
import torch

from carview.training.augmentation import AUGMENTATIONS, jitter_colours, random_crop
from carview.training.resident import Resident
from tests.devices import on_each_device


def copies(picture, count=200):
    torch.manual_seed(0)
    return picture.to(torch.uint8).expand(count, *picture.shape[:2], 3).clone()


@on_each_device
@pytest.mark.parametrize("name", ["weak", "randaugment"])
def test_pictures_vary_but_are_never_turned_or_mirrored(name, device):
    picture = torch.full((48, 48, 1), 60)
    picture[:, 12:20] = 180
    before = copies(picture).to(device)
    after = AUGMENTATIONS[name](before).float().cpu()
    assert torch.equal(before.cpu(), copies(picture))
    assert 0 <= after.min() < after.max() <= 255
    assert len(after.flatten(1).unique(dim=0)) > 30
    # Away from the edges that a shift uncovers, an upright stripe leaves every row the same.
    rows = after[:, 10:-10].mean(dim=3)
    assert (rows - rows[:, :1]).abs().max() < 0.1
    assert rows[:, 0, 8:24].mean() > rows[:, 0, 24:40].mean() + 30


def test_a_crop_keeps_four_fifths_of_the_area_or_more():
    ramp = torch.arange(200)
    cropped = random_crop(copies(torch.stack([*torch.meshgrid(ramp, ramp, indexing="ij"), torch.zeros(200, 200)], 2)))
    areas = (cropped[:, -1, -1, :2] - cropped[:, 0, 0, :2]).prod(dim=1) / 199**2
    assert [areas.min().item(), areas.max().item()] == pytest.approx([0.8, 1], abs=0.01)


def test_a_jitter_leaves_grey_grey_and_within_three_tenths_of_its_brightness():
    jittered = jitter_colours(copies(torch.full((4, 4, 1), 100)))
    assert jittered.std(dim=3).max() < 0.1
    assert [jittered.min().item(), jittered.max().item()] == pytest.approx([70, 130], abs=1.5)


@on_each_device
def test_resident_rows_come_back_by_position_as_copies_and_leave_no_file(device, tmp_path):
    resident = Resident(((position, np.full((2, 2), position, np.uint8)) for position in (2, 0, 1)), device, tmp_path)
    resident[torch.tensor([2])].zero_()
    batch = resident[torch.tensor([2, 1, 2])]
    assert (batch[:, 0, 0].tolist(), batch.device.type, list(tmp_path.iterdir())) == ([2, 1, 2], device.type, [])
