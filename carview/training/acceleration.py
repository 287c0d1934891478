"""What makes a training step faster on each kind of device."""

from collections.abc import Callable

import torch
from torch import Tensor

# Compiling takes a minute or so, which a GPU wins back over about this many examples.
_WORTH_COMPILING = 500_000
_PIXELS_IN_A_PART = 16 * 224**2


def low_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        capabilities = torch.cpu.get_capabilities() if device.type == "cpu" else {}
        is_native = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)


def sent(values: Tensor, device: torch.device) -> Tensor:
    """`values` on the device. CUDA is not waited for; Apple's GPU would read them after they were freed."""
    return values.to(device, non_blocking=device.type == "cuda")


def accelerated(
    loss: Callable[[Tensor, Tensor], Tensor], device: torch.device, examples: int
) -> Callable[[Tensor, Tensor], Tensor]:
    """`loss` in low precision, and compiled if it is to see that many `examples` that compiling pays."""
    if device.type == "cuda":
        torch.backends.cudnn.benchmark = True
        if examples >= _WORTH_COMPILING:
            # A host without a C compiler trains uncompiled.
            torch._dynamo.config.suppress_errors = True
            # Its limit on versions of one function counts every network that this process has trained.
            torch.compiler.reset()
            loss = torch.compile(loss, dynamic=False)
    wrapped: Callable[[Tensor, Tensor], Tensor] = low_precision(device)(loss)
    return wrapped


def part_size(device: torch.device, image_size: int) -> int | None:
    """A CPU is fastest while a layer's activations fit its cache, and a large batch would not fit its memory."""
    return None if device.type == "cuda" else max(16, _PIXELS_IN_A_PART // image_size**2)
