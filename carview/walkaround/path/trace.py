"""A video's camera path: how far round the camera has gone in each frame."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from carview.errors import InputError
from carview.media.video import read_greys
from carview.parallel import threaded_map
from carview.progress import track
from carview.storage.space import refuse_full_disk
from carview.walkaround.path import GAVE_UP
from carview.walkaround.path.background import without_background
from carview.walkaround.path.flow import Array, even_out
from carview.walkaround.path.keyframes import choose_keyframes
from carview.walkaround.path.orbit import Cameras, Orbit, fit_orbit
from carview.walkaround.path.shots import Shots
from carview.walkaround.path.table import CameraPath
from carview.walkaround.path.tracking import FEWEST_LINKS, Grey, Sample, track_points

_SIDE = 640
_SAMPLES = 360
_FEWEST_PER_SECOND, _MOST_PER_SECOND = 6, 20
_FEWEST_KEYFRAMES = 8


def find_path(file: IO[bytes], name: str, frames: pl.DataFrame, interpolation: str = "camera_path") -> CameraPath:
    if interpolation == "linear":
        return CameraPath.untraced(frames)
    sampled, shots, has_crashed = sample_evenly(frames), Shots(), False
    orbits: list[Orbit] = []
    steps: set[tuple[int, int]] = set()
    greys = _greys(read_greys(file, name, sampled["timestamp"], _SIDE), sampled, shots)
    for stretch in map(without_background, track_points(greys)):
        steps |= {(a.frame, b.frame) for a, b in pairwise(stretch) if len(a.shared(b)[0]) >= FEWEST_LINKS}
        has_crashed |= (found := _map(stretch, name)) is None
        orbits += map(fit_orbit, found or [])
    numbers = shots.numbers(frames.height, steps)
    return CameraPath.of(frames, orbits, sampled["frame"].to_numpy(), numbers, has_crashed=has_crashed)


def sample_evenly(frames: pl.DataFrame) -> pl.DataFrame:
    """Between frames this close, a walker's pace is even. A short video is a quick walk, so it needs them closer."""
    rate = np.clip(_SAMPLES / (frames["time"][-1] + 1e-6), _FEWEST_PER_SECOND, _MOST_PER_SECOND)
    slot = (pl.col("time") * rate + 1e-3).floor()
    return frames.filter(slot.is_first_distinct() | (pl.col("frame") == frames.height - 1))


def _greys(pictures: Iterable[tuple[int, Array]], sampled: pl.DataFrame, shots: Shots) -> Iterator[Grey]:
    rows = {timestamp: row for timestamp, *row in sampled.select("timestamp", "frame", "time").iter_rows()}
    prepared = threaded_map(lambda read: (rows[read[0]], read[1], even_out(read[1])), pictures)
    for (frame, time), grey, evened in track(prepared, "Following the camera", sampled.height):
        shots.see(frame, grey)
        yield Grey(frame, time, evened)


def _map(stretch: list[Sample], name: str) -> list[Cameras] | None:
    """None if COLMAP fails on these points. It has a process of its own, since importing it takes over SIGTERM."""
    chosen = choose_keyframes(stretch)
    if sum(len(stretch[position].tracks) > 2 * FEWEST_LINKS for position in chosen) < _FEWEST_KEYFRAMES:
        return []
    with tempfile.TemporaryDirectory() as scratch:
        result = subprocess.run(
            [sys.executable, "-P", "-m", f"{__package__}.mapping", scratch],
            input=pickle.dumps((stretch, chosen)),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
            capture_output=True,
        )
        if result.returncode:
            log = result.stderr.decode(errors="replace").strip()
            refuse_full_disk(log, Path(scratch))
            if result.returncode in (GAVE_UP, -signal.SIGABRT, -signal.SIGSEGV):
                return None
            # A broken installation or a kill says nothing of the video, so it must not be stored as its path.
            cause = log.rpartition("\n")[2] if result.returncode > 0 else f"signal {-result.returncode}"
            raise InputError(
                f"{name}: COLMAP could not be run on it ({cause}). Check that pycolmap imports, and run again."
            )
        cameras: list[Cameras] = pickle.loads(Path(scratch, "cameras").read_bytes())
    return cameras
