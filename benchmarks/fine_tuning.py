"""Training throughput of carview's path beside a plain loop, on the same JPEG files, network and batch.

    python -m benchmarks.fine_tuning FOLDER [--pictures N] [--batch-size N] [ARCHITECTURE ...]

It needs only torch, torchvision, timm and Pillow, so it runs on a bare GPU host. The two take turns, an epoch each,
and the first epoch of each warms up. The weights and labels are random, which costs the same time.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from carview.orientation.tuned import TunedNetwork
from carview.parallel import threaded_map
from carview.training.acceleration import accelerated, low_precision, part_size, sent
from carview.training.augmentation import weak
from carview.training.loop import Recipe, fit
from carview.training.resident import Resident

SIZE = 224
TIMED_EPOCHS = 3
# The pictures that the paper's training sees, by which carview decides whether to compile.
FULL_SIZE = 100 * 16_000


class Photos(Dataset[tuple[Tensor, float]]):
    def __init__(self, files: list[Path]) -> None:
        self.files = files
        self.augment = transforms.Compose(
            [
                transforms.RandomResizedCrop(SIZE, (0.8, 1)),
                transforms.ColorJitter(0.3, 0.3, 0.3, 0.3),
                transforms.ToTensor(),
                transforms.Normalize([0.5] * 3, [0.25] * 3),
            ]
        )

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, position: int) -> tuple[Tensor, float]:
        return self.augment(Image.open(self.files[position]).convert("RGB")), position % 360


def plain_epochs(architecture: str, files: list[Path], batch_size: int, device: torch.device) -> Iterator[object]:
    on_gpu, workers = device.type == "cuda", os.cpu_count() or 1
    model = timm.create_model(architecture, num_classes=1).to(device)
    optimizer, scaler = torch.optim.AdamW(model.parameters(), 5e-4), torch.GradScaler(device.type, enabled=on_gpu)
    loader = DataLoader(
        Photos(files), batch_size, True, num_workers=workers, pin_memory=on_gpu, drop_last=True, persistent_workers=True
    )
    while True:
        for pixels, angles in loader:
            optimizer.zero_grad()
            with torch.autocast(device.type, torch.float16, enabled=on_gpu):
                turns = model(pixels.to(device, non_blocking=True))[:, 0].sigmoid()
                loss = (turns * 360 - angles.to(device)).abs().mean()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        yield loss.item()


def carview_epochs(
    architecture: str, pixels: Resident, count: int, batch: int, device: torch.device
) -> Iterator[object]:
    network, angles = TunedNetwork(architecture, "multi_task", SIZE).to(device), torch.rand(count) * 360
    loss = accelerated(network.loss, device, FULL_SIZE)

    def loss_of(positions: Tensor) -> Tensor:
        return loss(weak(pixels[positions]), sent(angles[positions], device))

    recipe = Recipe(epochs=100, learning_rate=5e-4, batch_size=batch, part_size=part_size(device, SIZE))
    return fit(network, count, loss_of, float, recipe)


def seconds_for_one(epochs: Iterator[object]) -> float:
    start = time.perf_counter()
    next(epochs)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "architectures", nargs="*", default=["resnet18", "convnext_small", "swin_small_patch4_window7_224"]
    )
    parser.add_argument("--pictures", type=int, default=16_384, help="In an epoch. The files repeat if they are fewer.")
    parser.add_argument("--batch-size", type=int, default=512)
    arguments = parser.parse_intermixed_args()
    device, batch = torch.device("cuda" if torch.cuda.is_available() else "cpu"), arguments.batch_size
    count = arguments.pictures // batch * batch
    files = list(islice(cycle(sorted(arguments.folder.rglob("*.jpg"))), count))

    start = time.perf_counter()
    decoded = threaded_map(lambda file: np.asarray(Image.open(file).convert("RGB").resize((SIZE, SIZE))), files)
    pixels = Resident(enumerate(decoded), device, Path(tempfile.gettempdir()))
    print(f"{device}, bf16: {low_precision(device)._enabled}; decoding once: {time.perf_counter() - start:.1f} s")
    for name in arguments.architectures:
        loops = plain_epochs(name, files, batch, device), carview_epochs(name, pixels, count, batch, device)
        first, *timed = ([seconds_for_one(loop) for loop in loops] for _ in range(1 + TIMED_EPOCHS))
        plain, ours = (count / statistics.median(column) for column in zip(*timed, strict=True))
        rates = f"plain {plain:.1f} and carview {ours:.1f} pictures a second, {ours / plain:.2f}×"
        print(f"{name}: {rates}; first epochs {first[0]:.0f} s and {first[1]:.0f} s", flush=True)


if __name__ == "__main__":
    main()
