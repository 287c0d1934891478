import polars as pl
import pytest

from carview.drone.models.metrics import score


def scored(*pairs):
    rows = [(state, predicted, str(number)) for number, (state, predicted) in enumerate(pairs)]
    return score(pl.DataFrame(rows, ["state", "predicted", "vehicle"], orient="row"))


def test_scores_follow_from_the_confusion_matrix():
    scores = scored(*[("safe", "safe")] * 3, ("safe", "stop"), ("stop", "stop"), ("lane_change", "safe"))
    assert scores["confusion"] == [[0, 1, 0], [0, 3, 1], [0, 0, 1]]
    assert (scores["stop/precision"], scores["stop/recall"], scores["lane_change/recall"]) == (0.5, 1, 0)
    assert "lane_change/precision" not in scores
    assert scores["macro_f1"] == pytest.approx((0 + 3 / 4 + 2 / 3) / 3, abs=1e-4)
    assert scores["accuracy_low"] < scores["accuracy"] == 0.6667 < scores["accuracy_high"]


def test_a_state_that_never_occurs_does_not_lower_macro_f1():
    assert scored(("safe", "safe"), ("stop", "stop"))["macro_f1"] == 1
