"""What every state network offers."""

from torch import Tensor, nn
from torch.nn import functional

# Our own labels come from trajectories, and some near the ends of a manoeuvre are wrong.
_LABEL_SMOOTHING = 0.05


class StateNetwork(nn.Module):
    """From a batch of what `framing.frame` gives for its design to a logit for each state."""

    def augment(self, pixels: Tensor) -> Tensor:
        return pixels

    def loss(self, pixels: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(self(pixels).float(), labels, label_smoothing=_LABEL_SMOOTHING)
