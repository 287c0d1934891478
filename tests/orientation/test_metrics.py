import polars as pl
import pytest

from carview.orientation.metrics import score


def predictions(rows):
    return pl.DataFrame(rows, ["vehicle", "angle", "predicted"], orient="row").with_columns(interval=5)


def test_scores_match_a_count_by_hand():
    scores = score(predictions([("a", 359, 1), ("a", 20, 24), ("b", 90, 100), ("b", 0, 180)]))
    expected = {"cmae": 49, "median": 7, "over_45": 0.25, "view_accuracy": 0.5, "interval_coverage": 0.5, "vehicles": 2}
    assert {name: scores[name] for name in expected} == expected


def test_more_pictures_of_the_same_vehicles_do_not_narrow_the_interval():
    rows = [(f"car-{error}", 0, error) for error in range(100)]
    few, many = score(predictions(rows)), score(predictions(rows * 50))
    assert (many["cmae_low"], many["cmae_high"]) == (few["cmae_low"], few["cmae_high"])
    # The standard error of the mean of 0…99 is 2.89.
    assert few["cmae_high"] - few["cmae_low"] == pytest.approx(2 * 1.96 * 2.89, rel=0.1)


def test_one_vehicle_gives_no_interval():
    assert "cmae_low" not in score(predictions([("a", 0, 1), ("a", 0, 9)]))
