"""Times `carview anonymize` on a 1080p render beside a plain script, and counts what each copy leaks.

    python -m benchmarks.masking_speed SCRATCH [--seed N] [--repeats N]

The detectors come from the CARVIEW_DETECTORS__ variables, and must both be YOLOs. Plates that show for 1 to 4 frames
are pasted in. With --repeats, the video is also masked that many times as long, for its memory.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import polars as pl
from PIL import Image

from benchmarks.leaks import MOST_SHOWN, count_leaks, describe_leaks, edit_video, filmed
from carview.detection.boxes import Box
from carview.media.video import every_frame
from carview.privacy.gate import MASK_COLOUR
from carview.synthetic.plates import PlateDesign

_SIZE, _SECONDS, _RATE = (1920, 1080), 30, 30
_PLAIN = """
import os, sys, cv2
from pathlib import Path
from carview.detection.yolo import load_yolo
plates, people = (load_yolo(Path(os.environ[f"CARVIEW_DETECTORS__{role}"])) for role in ("PLATE", "VEHICLE"))
video = cv2.VideoCapture(sys.argv[1])
copy = cv2.VideoWriter(sys.argv[2], cv2.VideoWriter_fourcc(*"mp4v"), 30, (1920, 1080))
person = [number for number, name in people.names.items() if name == "person"]
while (frame := video.read()[1]) is not None:
    for result in plates(frame, verbose=False) + people(frame, classes=person, verbose=False):
        for x1, y1, x2, y2 in result.boxes.xyxy.int().tolist():
            frame[y1:y2, x1:x2] = 114
    copy.write(frame)
copy.release()
"""


def brief_plates(seed: int) -> dict[int, tuple[Box, Image.Image]]:
    """By frame: one about every second, 16 to 60 px high, anywhere in the picture."""
    chance, pasted = np.random.default_rng(seed), dict[int, tuple[Box, Image.Image]]()
    for number, start in enumerate(range(10, _SECONDS * _RATE - 20, 31)):
        design, height = PlateDesign.random(chance), int(chance.integers(16, 61))
        size = round(height * design.size[0] / design.size[1]), height
        plate = Image.fromarray(np.asarray(design.texture)[..., :3].astype(np.uint8)).resize(size)
        left, top = (int(chance.integers(0, whole - own)) for whole, own in zip(_SIZE, size, strict=True))
        box = Box(left, top, left + size[0], top + size[1])
        pasted |= {start + offset: (box, plate) for offset in range(1 + number % 4)}
    return pasted


def timed(command: list[Any], home: Path) -> tuple[float, float, str]:
    """Seconds from start to exit, peak gigabytes, and the output."""
    start = time.monotonic()
    with subprocess.Popen(command, env=os.environ | {"CARVIEW_HOME": str(home)}, stdout=subprocess.PIPE) as process:
        output = process.stdout.read().decode() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return time.monotonic() - start, usage.ru_maxrss / 2**20, output


def leaks_in(copy: Path, objects: pl.DataFrame, pasted: dict[int, tuple[Box, Image.Image]]) -> str:
    counts = Counter[str]()
    with copy.open("rb") as stream:
        for number, frame in enumerate(every_frame(stream, copy.name, "")):
            # Compression leaves a solid fill a few levels off, and frays its edge.
            grey = cv2.inRange(np.asarray(frame.picture), *(np.add(MASK_COLOUR, off) for off in (-10, 10)))
            covered = cv2.dilate(cv2.erode(grey, np.ones((7, 7))), np.ones((9, 9))) > 0
            counts.update(count_leaks(objects.filter(frame=number), covered))
            if number in pasted:
                left, top, right, bottom = pasted[number][0].whole_pixels()
                counts.update({"brief": 1, "brief shown": int(covered[top:bottom, left:right].mean() < 1 - MOST_SHOWN)})
    return describe_leaks(counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--seed", type=int, default=820)
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    scratch, frames = arguments.scratch, _SECONDS * _RATE
    source, pasted = filmed(scratch, arguments.seed, _SIZE, _SECONDS, _RATE), brief_plates(arguments.seed)
    objects = pl.read_parquet(source.with_suffix(".objects"))

    def paste(number: int, picture: Image.Image) -> None:
        if number in pasted:
            picture.paste(pasted[number][1], pasted[number][0].whole_pixels())

    for repeats in sorted({1, arguments.repeats}, reverse=True):
        edit_video(source, video := scratch / f"brief-{repeats}.mp4", paste, repeats)
        command = [Path(sys.executable).with_name("carview"), "anonymize", video, "--out", scratch / "out", "--json"]
        seconds, gigabytes, output = timed(command, scratch / "home")
        result = json.loads(output)
        print(f"carview, {repeats * frames} frames: {repeats * frames / seconds:.1f} frames/s, {gigabytes:.2f} GB")
    print(f"  blanked {result['blanked']}; {leaks_in(Path(result['output']), objects, pasted)}", flush=True)
    seconds, _, _ = timed([sys.executable, "-c", _PLAIN, video, scratch / "plain.mp4"], scratch / "home")
    print(f"plain script: {frames / seconds:.1f} frames/s; {leaks_in(scratch / 'plain.mp4', objects, pasted)}")


if __name__ == "__main__":
    main()
