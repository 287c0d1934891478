import pytest
import torch

on_each_device = pytest.mark.parametrize(
    "device",
    [
        pytest.param(
            torch.device(name),
            id=name,
            marks=pytest.mark.skipif(not getattr(torch, name).is_available(), reason=f"there is no {name} device"),
        )
        for name in ("cpu", "cuda", "mps")
    ],
)
