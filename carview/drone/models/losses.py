"""The paper's loss: focal on the crops' own labels, and squared error on the mosaics' soft ones."""

from torch import Tensor
from torch.nn import functional

_HARD_WEIGHT = 0.9
_FOCUS = 2


def focal_loss(logits: Tensor, labels: Tensor) -> Tensor:
    surprise = functional.cross_entropy(logits.float(), labels, reduction="none")
    return ((1 - (-surprise).exp()) ** _FOCUS * surprise).mean()


def mixed_loss(logits: Tensor, labels: Tensor, mosaic_logits: Tensor, soft_labels: Tensor) -> Tensor:
    soft = functional.mse_loss(mosaic_logits.float().softmax(dim=1), soft_labels)
    return _HARD_WEIGHT * focal_loss(logits, labels) + (1 - _HARD_WEIGHT) * soft
