"""A drone's video of some traffic, with its truth."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import cv2
import numpy as np
import polars as pl

from carview.detection.boxes import BOX_COLUMNS
from carview.errors import CarviewError
from carview.progress import track
from carview.synthetic.film import LARGEST_SIDE, SMALLEST_SIDE
from carview.synthetic.flight.backdrop import Backdrop
from carview.synthetic.flight.drone import Drone
from carview.synthetic.flight.fleet import Fleet
from carview.synthetic.flight.landscape import Landscape
from carview.synthetic.flight.traffic import Traffic
from carview.synthetic.recording import recording
from carview.synthetic.surfaces import Array

_MOTION = ("x", "y", "heading", "speed")
_SIGHTINGS = pl.Schema(
    {"frame": pl.Int32, "row": pl.Int64, **BOX_COLUMNS, "is_whole": pl.Boolean, **dict.fromkeys(_MOTION, pl.Float64)}
)
_LABELS = ("lane", "state", "change", "crossed_at")
_SENSOR_NOISE = 1.2
_DEFAULT_DRONE = Drone()


def film_flight(
    traffic: Traffic,
    path: Path,
    *,
    seed: int,
    size: tuple[int, int] = (1280, 720),
    rate: float = 30,
    camera: Drone = _DEFAULT_DRONE,
    seconds: float | None = None,
) -> pl.DataFrame:
    """Write H.264 in MP4 to `path`, and give a row for each vehicle in view in each frame.

    The seed picks the land, the light and the paint. The flight lasts as long as the traffic unless `seconds` is given.
    """
    if not SMALLEST_SIDE <= min(size) <= max(size) <= LARGEST_SIDE or size[0] % 2 or size[1] % 2:
        raise CarviewError(f"{size[0]}×{size[1]}: each side must be even, from {SMALLEST_SIDE} to {LARGEST_SIDE}.")
    if seed < 0 or rate <= 0 or (count := round((traffic.seconds if seconds is None else seconds) * rate)) < 2:
        raise CarviewError("A flight needs a seed of 0 or more, and a length and rate that give at least 2 frames.")
    times, vehicles = np.arange(count) / rate, traffic.vehicles.sort("vehicle", "time")
    views, numbers = camera.views(traffic, times, size, seed), vehicles["vehicle"].to_numpy()
    landscape = Landscape(traffic.lanes, seed)
    backdrop, fleet = Backdrop(landscape, 1.1 * size[0] / camera.across), Fleet(vehicles, landscape, seed)
    sightings = [np.empty((0, len(_SIGHTINGS)))]
    with _recorder(path, size, rate, seed) as record:
        for frame, (rows, motion) in enumerate(track(_moments(vehicles, times), "Rendering", count)):
            picture = backdrop.picture(views[frame])
            seen = fleet.draw(picture, views[frame], numbers[rows], motion[:, :3])
            found = [(frame, rows[at], *box, is_whole, *motion[at]) for at, box, is_whole in seen]
            sightings.append(np.reshape(found, (-1, len(_SIGHTINGS))))
            record(picture)
    truth = pl.from_numpy(np.vstack(sightings), _SIGHTINGS.names(), orient="row").cast(_SIGHTINGS)
    truth = truth.hstack(vehicles.select("vehicle", "class", *_LABELS)[truth["row"]])
    time = pl.Series("time", times[truth["frame"].to_numpy()])
    return truth.select("frame", time, "vehicle", "class", *BOX_COLUMNS, "is_whole", *_MOTION, *_LABELS).sort(
        "frame", "vehicle"
    )


def mot_detections(truth: pl.DataFrame, *, seed: int, dropped: float = 0.0, jitter: float = 0.0) -> str:
    """The boxes as a detector's MOT file: a share `dropped`, and Gaussian noise of `jitter` × size on each side."""
    chance = np.random.default_rng(seed)
    # Shuffled, or the order within a frame would give the vehicles' identities away.
    kept = chance.permutation(truth.height)[round(dropped * truth.height) :]
    rows = truth[kept].sort("frame", maintain_order=True)
    corners = rows.select(*BOX_COLUMNS).to_numpy().reshape(-1, 2, 2)
    moved = np.sort(corners + jitter * np.diff(corners, axis=1) * chance.standard_normal(corners.shape), axis=1)
    return "".join(
        f"{frame + 1},-1,{x1:.2f},{y1:.2f},{x2 - x1:.2f},{y2 - y1:.2f},1\n"
        for frame, ((x1, y1), (x2, y2)) in zip(rows["frame"], moved.tolist(), strict=True)
    )


def _moments(vehicles: pl.DataFrame, times: Array) -> Iterator[tuple[Array, Array]]:
    """At each time, the nearest row of each vehicle on the road, and its `_MOTION` between its two nearest rows."""
    clock, motion = vehicles["time"].to_numpy(), vehicles.select(_MOTION).to_numpy()
    has_next = np.append(np.diff(vehicles["vehicle"].to_numpy()) == 0, False)
    by_time = np.argsort(clock, kind="stable")
    steps, starts = np.unique(clock[by_time], return_index=True)
    rows_by_step = [by_time[:0], *np.split(by_time, starts[1:])]
    for time, step in zip(times, np.searchsorted(steps, times + 1e-9), strict=True):
        rows = rows_by_step[step]
        rows = rows[has_next[rows] | (time - clock[rows] < 1e-9)]
        following = rows + has_next[rows]
        share = (time - clock[rows]) / (clock[following] - clock[rows]).clip(1e-6)
        change = motion[following] - motion[rows]
        change[:, 2] = (change[:, 2] + np.pi) % (2 * np.pi) - np.pi
        yield np.where(share > 0.5, following, rows), motion[rows] + share[:, None] * change


@contextmanager
def _recorder(path: Path, size: tuple[int, int], rate: float, seed: int) -> Iterator[Callable[[Array], None]]:
    """Gives a function that adds sensor noise to an RGBA picture and encodes it."""
    chance, (width, height) = np.random.default_rng(seed), size
    # Each frame reads one sheet of noise from another place, which is far cheaper than new noise.
    noise = chance.normal(0, _SENSOR_NOISE, 2 * width * height).round().astype(np.int8).view(np.uint8)

    def record(picture: Array) -> None:
        planes: Array = cv2.cvtColor(picture, cv2.COLOR_RGBA2YUV_I420)
        # Luma stays within 16 to 235, so this sum cannot wrap.
        planes[:height] += noise[chance.integers(width * height) :][: width * height].reshape(height, width)
        encode(av.VideoFrame.from_numpy_buffer(planes, format="yuv420p"))

    # OpenCV's YUV is BT.601.
    options = {"crf": "25", "preset": "ultrafast", "colorspace": "smpte170m", "deblock": "0:0"}
    with path.open("wb") as file, recording(file, size, rate, "yuv420p", options) as encode:
        yield record
