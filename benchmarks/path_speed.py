"""Time and memory of the camera path of a rendered 60 s 1080p walk, beside pycolmap's own pipeline on it.

python -m benchmarks.path_speed SCRATCH
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from benchmarks.walks import rendered
from carview.media.video import index_frames, read_greys
from carview.walkaround.path.trace import find_path, sample_evenly

_PLAIN = """
import pathlib, sys, zlib, pycolmap
folder = pathlib.Path(sys.argv[1])
pycolmap.extract_features(folder / "db", folder / "images", camera_mode=pycolmap.CameraMode.SINGLE)
pycolmap.match_sequential(folder / "db")
models = pycolmap.incremental_mapping(folder / "db", folder / "images", folder)
print(max(model.num_reg_images() for model in models.values()))
"""


def time_plain(video: Path, frames: pl.DataFrame) -> None:
    """Its default settings on 72 evenly spaced frames at 640 px, which are already decoded."""
    chosen = frames[np.linspace(0, frames.height - 1, 72).astype(int)]
    with tempfile.TemporaryDirectory() as scratch, video.open("rb") as stream:
        (images := Path(scratch, "images")).mkdir()
        for number, (_, grey) in enumerate(read_greys(stream, video.name, chosen["timestamp"], 640)):
            Image.fromarray(grey).save(images / f"{number:02}.png")
        start = time.monotonic()
        placed = subprocess.check_output([sys.executable, "-c", _PLAIN, scratch], stderr=subprocess.DEVNULL, text=True)
    print(
        f"pycolmap's pipeline: {time.monotonic() - start:.1f} s beyond decoding, {placed.strip()} of 72 frames placed"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    scratch = parser.parse_args().scratch
    if not (scratch / "films" / "walk-720.csv").exists():
        rendered(scratch, 720, ((1920, 1080), 60, 30))
        sys.exit("The video is rendered. Run this again, so that the renderer's memory is not counted.")
    video = rendered(scratch, 720).video
    with video.open("rb") as stream:
        frames = index_frames(stream, video.name)
    with video.open("rb") as stream:
        start = time.monotonic()
        # At the smallest size, which leaves the decoding alone.
        decoded = sum(1 for _ in read_greys(stream, video.name, sample_evenly(frames)["timestamp"], 16))
        decoding = time.monotonic() - start
    with video.open("rb") as stream:
        start = time.monotonic()
        path = find_path(stream, video.name, frames)
        beyond = time.monotonic() - start - decoding
    peak = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)) / 2**20
    print(f"Decoding {decoded} of {frames.height} frames: {decoding:.1f} s")
    print(f"carview: {beyond:.1f} s beyond decoding, {peak:.2f} GB, {path.summary['placed']} frames placed")
    time_plain(video, frames)


if __name__ == "__main__":
    main()
