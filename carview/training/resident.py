"""Training inputs that are decoded once, and kept where training reaches them fastest."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from carview.training.acceleration import sent


class Resident:
    """Arrays of one shape, given with their positions: on the GPU if they fit, or else streamed from a file.

    The system keeps as much of that file in memory as it can spare. It is in `scratch` and has no name, so a kill
    leaves no picture behind.
    """

    def __init__(self, rows: Iterable[tuple[int, np.ndarray]], device: torch.device, scratch: Path) -> None:
        self._device = device
        with tempfile.TemporaryFile(dir=scratch) as file:
            for position, row in rows:
                file.seek(position * row.nbytes)
                file.write(row.tobytes())
            file.flush()
            self._rows = torch.from_numpy(np.memmap(file, row.dtype, "r+").reshape(-1, *row.shape))
        if device.type == "cuda":
            # What PyTorch has kept from an earlier training would count as taken.
            torch.cuda.empty_cache()
            # The rest is for the network's activations.
            if self._rows.nbytes < torch.cuda.mem_get_info(device)[0] / 4:
                self._rows = self._rows.to(device)

    def __getitem__(self, positions: Tensor) -> Tensor:
        """A copy, on the device."""
        batch = self._rows.index_select(0, sent(positions, self._rows.device))
        # From pinned memory the copy runs behind the GPU's work on the batch before.
        return sent(batch.pin_memory() if self._device.type == "cuda" and not batch.is_cuda else batch, self._device)
