import polars as pl
import pytest
import torch

from carview.orientation.calibration import calibrate
from carview.orientation.intervals import Estimate

VIEWS = 20_000
TRUTH = torch.zeros(VIEWS)


def sample(difficulty):
    spread = torch.rand(VIEWS) * 5 + 1
    return Estimate((difficulty * spread * torch.randn(VIEWS)) % 360, spread, torch.zeros(VIEWS))


def is_covered(difficulty, collections, vehicles):
    """For fresh errors of the same kind as those that sized the interval."""
    torch.manual_seed(0)
    sources = pl.DataFrame({"collection": collections, "vehicle": [view % vehicles for view in range(VIEWS)]})
    scale, fresh = calibrate(sample(difficulty), TRUTH, sources), sample(difficulty)
    return (fresh.errors(TRUTH) <= fresh.intervals(torch.tensor(scale))).float()


@pytest.mark.parametrize(("vehicles", "coverage"), [(1, 0.95), (1000, 0.9)])
def test_the_interval_covers_nine_in_ten_and_more_when_few_vehicles_sized_it(vehicles, coverage):
    assert is_covered(3, "videos", vehicles).mean().item() == pytest.approx(coverage, abs=0.01)


def test_an_easy_collection_does_not_narrow_the_interval_for_a_hard_one():
    is_hard = torch.arange(VIEWS) < 5000
    covered = is_covered(torch.where(is_hard, 3, 0.1), is_hard.tolist(), 1000)
    assert covered[is_hard].mean().item() == pytest.approx(0.9, abs=0.015)
