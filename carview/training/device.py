"""Where networks run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from carview.errors import CarviewError, SetupError

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Compute:
    """A device by name. torch takes seconds to import, so it is not asked until there is work for it."""

    requested: str = "auto"

    @cached_property
    def device(self) -> "torch.device":
        import torch

        present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
        name = next(name for name in present if present[name]) if self.requested == "auto" else self.requested
        if not present[name]:
            raise SetupError(
                f"The setting device is {name}, but PyTorch finds no such device. "
                "Set it to auto, or install a driver and a PyTorch build for it."
            )
        return torch.device(name)

    @property
    def batch_size(self) -> int:
        """For inference. A CPU is fastest while a batch still fits its cache."""
        return 8 if self.device.type == "cpu" else 64


@contextmanager
def explaining_full_gpu() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # By its words, since neither Apple's GPU nor CUDA's own libraries raise torch.OutOfMemoryError.
        if "out of memory" not in str(error) and "ALLOC_FAILED" not in str(error):
            raise
        raise CarviewError(
            "The GPU is out of memory. Free it, choose a smaller model or image size, or set device to cpu."
        ) from error
