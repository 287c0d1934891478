"""Times the renderer, draws its truth on contact sheets, and asks DETR what the rendered cars are.

python -m benchmarks.renders OUT
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from PIL import Image

from carview.detection.transformer import TransformerNetwork
from carview.synthetic.film import film_walkaround
from carview.synthetic.scene import Scene
from carview.synthetic.truth_sheet import truth_sheet

SEEDS = range(500, 520)
SIZES = {(640, 360): 120, (720, 1280): 60, (1920, 1080): 60, (3840, 2160): 24}


def time_films(out: Path) -> None:
    for seed, ((width, height), frames) in zip(SEEDS, SIZES.items(), strict=False):
        start = time.monotonic()
        film = film_walkaround(seed, size=(width, height), seconds=frames / 2, rate=2)
        print(f"{width}×{height}: {frames / (time.monotonic() - start):.1f} frames/s, set-up and encoding included")
        truth_sheet(film).save(out / f"truth-{width}x{height}.jpg")


def ask_detr() -> None:
    folder = snapshot_download("facebook/detr-resnet-50", allow_patterns=["*config.json", "model.safetensors"])
    detr, answers, overlaps = TransformerNetwork(Path(folder), torch.device("cpu")), Counter[str](), []
    for scene in map(Scene, SEEDS):
        for camera in scene.walk.cameras(9, (640, 360))[:-1]:
            picture, sightings = scene.shoot(camera)
            truth = next(sighting.box for sighting in sightings if sighting.is_main and sighting.label == "car")
            matches = [
                found for found in detr.detect(Image.fromarray(picture), 640, 0.5) if found.box.overlap(truth) > 0.5
            ]
            best = max(matches, key=lambda found: found.score, default=None)
            answers[best.label if best else "nothing"] += 1
            overlaps += [best.box.overlap(truth)] if best else []
    print(f"DETR on the main car: {dict(answers)}; mean overlap with the true box {sum(overlaps) / len(overlaps):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    time_films(out)
    ask_detr()


if __name__ == "__main__":
    main()
