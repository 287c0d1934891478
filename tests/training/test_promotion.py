from itertools import count

import pytest

from carview.errors import CarviewError
from carview.training.promotion import REASON_TAG, Promotion
from carview.training.registry import Registry
from carview.workspace import Workspace

NAMES = (f"model-{number}" for number in count())


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    workspace = Workspace.open(tmp_path_factory.mktemp("home"))
    workspace.create()
    return Registry(workspace)


@pytest.fixture
def promotion(registry):
    return Promotion(registry, registry.client.create_registered_model(next(NAMES)).name)


def judge(promotion, version):
    promotion.judge(version, lambda contender: float(contender.tags["error"]), "degrees")


def add(promotion, *errors):
    for error in errors:
        version = promotion.registry.client.create_model_version(promotion.model, "unused", tags={"error": error})
        judge(promotion, version)
    return version


def aliases(promotion):
    return {alias: int(number) for alias, number in promotion.registry.entry(promotion.model).aliases.items()}


def reason(promotion, number):
    return promotion.registry.version(promotion.model, number).tags[REASON_TAG]


def test_a_worse_version_is_the_challenger_and_an_equal_one_the_champion(promotion):
    add(promotion, 3, 3.5)
    assert aliases(promotion) == {"champion": 1, "challenger": 2}
    assert reason(promotion, 2) == "It is worse than the champion: 3.500 against version 1's 3.000 degrees."
    add(promotion, 3)
    assert aliases(promotion) == {"champion": 3}


def test_each_rollback_goes_one_champion_further_back(promotion):
    add(promotion, 5, 4, 9, 3)
    assert [int(promotion.roll_back().version) for _ in range(2)] == [2, 1]
    with pytest.raises(CarviewError, match="No champion came before version 1"):
        promotion.roll_back()
    with pytest.raises(CarviewError, match=r"no version 7\. Its versions run from 1 to 4"):
        promotion.roll_back(7)
    assert aliases(promotion)["champion"] == 1


def test_rollbacks_do_not_circle_after_an_old_version_has_won_again(promotion):
    add(promotion, 5)
    second = add(promotion, 4)
    add(promotion, 4)
    judge(promotion, second)
    assert [int(promotion.roll_back().version) for _ in range(2)] == [3, 1]


def test_a_rollback_holds_against_better_versions_until_it_is_released(promotion):
    add(promotion, 5, 4)
    promotion.roll_back()
    best = add(promotion, 1)
    assert aliases(promotion) == {"champion": 1, "challenger": 3}
    assert reason(promotion, 3).startswith("Version 1 is held as champion")
    assert (promotion.release(), promotion.release()) == (True, False)
    judge(promotion, best)
    assert aliases(promotion) == {"champion": 3}
