"""A walk-around video of a seeded scene, with its truth."""

import io
from dataclasses import dataclass

import av
import polars as pl
from av.video.reformatter import Colorspace

from carview.angles import signed_difference
from carview.detection.boxes import BOX_COLUMNS
from carview.errors import CarviewError
from carview.parallel import threaded_map
from carview.progress import track
from carview.synthetic.recording import recording
from carview.synthetic.scene import Scene

SMALLEST_SIDE, LARGEST_SIDE = 16, 8192
PLATE_CORNERS = [
    f"{corner}_{axis}" for corner in ("top_left", "top_right", "bottom_right", "bottom_left") for axis in "xy"
]
FRAMES = pl.Schema({"frame": pl.Int32, **dict.fromkeys(("time", "angle", "x", "y", "z", "focal"), pl.Float64)})
OBJECTS = pl.Schema(
    {
        **{"frame": pl.Int32, "object": pl.Int32, "label": pl.String, "is_main": pl.Boolean},
        **{**BOX_COLUMNS, "pixels": pl.Float64, "text": pl.String, **dict.fromkeys(PLATE_CORNERS, pl.Float64)},
    }
)


@dataclass(frozen=True)
class Film:
    video: bytes
    """H.264 in MP4."""
    frames: pl.DataFrame
    objects: pl.DataFrame


def key_angles(frames: pl.DataFrame, step: int = 45) -> pl.DataFrame:
    """`frame` and true `angle` of a film's first and last frame, and of the one nearest each multiple of `step`."""
    nearest = (signed_difference(frames["angle"], angle).abs().arg_min() or 0 for angle in range(step, 360, step))
    return frames[sorted({0, *nearest, frames.height - 1})].select("frame", "angle")


def film_walkaround(seed: int, *, size: tuple[int, int] = (1280, 720), seconds: float = 30, rate: float = 30) -> Film:
    """One lap at `rate` frames a second. A seed gives the same car, place and walk at any size, length and rate."""
    if not SMALLEST_SIDE <= min(size) <= max(size) <= LARGEST_SIDE:
        raise CarviewError(f"{size[0]}×{size[1]}: each side must be from {SMALLEST_SIDE} to {LARGEST_SIDE} pixels.")
    if seed < 0 or rate <= 0 or (count := round(seconds * rate)) < 2:
        raise CarviewError("A walk needs a seed of 0 or more, and a length and rate that give at least 2 frames.")
    scene, frames, objects = Scene(seed), [], []
    cameras = scene.walk.cameras(count, size)
    shots = threaded_map(lambda frame: scene.shoot(cameras[frame], frame / rate), range(count))
    pixel_format = "yuv444p" if size[0] % 2 or size[1] % 2 else "yuv420p"
    options = {"crf": "20", "preset": "veryfast", "colorspace": "bt709"}
    with recording(video := io.BytesIO(), size, rate, pixel_format, options) as encode:
        for frame, shot in enumerate(track(shots, "Rendering", count)):
            picture = av.VideoFrame.from_ndarray(shot.picture, format="rgb24")
            encode(picture.reformat(format=pixel_format, dst_colorspace=Colorspace.ITU709))
            frames.append((frame, frame / rate, cameras[frame].angle, *cameras[frame].position, cameras[frame].focal))
            for thing, label, is_main, box, pixels, text, corners in shot.sightings:
                outline = [None] * len(PLATE_CORNERS) if corners is None else corners.ravel().tolist()
                objects.append((frame, thing, label, is_main, *box, pixels, text, *outline))
    return Film(
        video.getvalue(), pl.DataFrame(frames, FRAMES, orient="row"), pl.DataFrame(objects, OBJECTS, orient="row")
    )
