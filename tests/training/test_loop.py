from dataclasses import replace
from itertools import islice

import pytest
import torch

from carview.errors import CarviewError
from carview.training.checkpoints import Checkpoint
from carview.training.device import explaining_full_gpu
from carview.training.loop import Recipe, fit

RECIPE = Recipe(epochs=4, learning_rate=0.1, batch_size=10)


def regression(recipe, saved=None, dropout=0.0, room=100):
    torch.manual_seed(0)
    inputs = torch.randn(35, 3)
    model = torch.nn.Sequential(torch.nn.Dropout(dropout), torch.nn.Linear(3, 1))
    seen = []

    def loss_of(positions):
        if len(positions) > room:
            raise torch.OutOfMemoryError
        seen.extend(positions.tolist())
        return (model(inputs[positions])[:, 0] - inputs[positions].sum(dim=1)).square().mean()

    def validate():
        return (model(inputs)[:, 0] - inputs.sum(dim=1)).abs().mean().item()

    return model[1].weight, fit(model, len(inputs), loss_of, validate, recipe, saved), seen


def test_training_ends_on_the_best_epoch_and_not_the_last():
    model, errors, weights = torch.nn.Linear(1, 1), iter([5.0, 1.0, 3.0]), []
    for _ in fit(model, 1, lambda _: model.weight.sum(), lambda: next(errors), replace(RECIPE, epochs=3)):
        weights.append(model.weight.item())
    assert model.weight.item() == weights[1] != weights[2]


def test_a_diverged_loss_is_an_error():
    model = torch.nn.Linear(1, 1)
    with pytest.raises(CarviewError, match="diverged in epoch 1"):
        list(fit(model, 1, lambda _: model.weight.sum() * torch.nan, lambda: 1.0, RECIPE))


def test_a_batch_that_does_not_fit_goes_in_parts_to_the_same_weights():
    weights = []
    for room in (34, 9):
        weight, epochs, _ = regression(replace(RECIPE, batch_size=34), room=room)
        list(epochs)
        weights.append(weight)
    assert torch.allclose(*weights, atol=1e-5)


def test_the_papers_schedule_takes_off_a_twentieth_every_ten_epochs():
    model = torch.nn.Linear(1, 1, bias=False)
    recipe = Recipe(epochs=22, learning_rate=1, weight_decay=0, schedule="step")
    # Under a constant gradient, each of Adam's steps is as long as the learning rate.
    weights = torch.tensor([model.weight.item() for _ in fit(model, 1, lambda _: model.weight.sum(), float, recipe)])
    assert (-weights.diff()).tolist() == pytest.approx([1] * 9 + [0.95] * 10 + [0.9025] * 2, abs=1e-4)


def test_a_stopped_training_carries_on_to_the_same_result(store, monkeypatch):
    monkeypatch.setattr("carview.training.loop._SECONDS_BETWEEN_SAVES", 0)
    expected_weight, epochs, _ = regression(RECIPE, dropout=0.3)
    expected_history, checkpoint = list(epochs), Checkpoint(store, "model", "key")
    list(islice(regression(RECIPE, checkpoint, 0.3)[1], 3))

    weight, epochs, seen = regression(RECIPE, checkpoint, 0.3)
    assert list(epochs) == expected_history
    assert (torch.equal(weight, expected_weight), len(seen)) == (True, 30)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no cuda device")
def test_a_full_gpu_is_explained():
    with pytest.raises(CarviewError, match="GPU is out of memory"), explaining_full_gpu():
        torch.empty(2**42, device="cuda")
