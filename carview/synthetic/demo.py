"""The demo's workspace: rendered videos, their key angles and boxes, and settings that name their detector."""

import os
from pathlib import Path

import polars as pl

from carview.errors import CarviewError
from carview.media.photo import encode_jpeg
from carview.progress import track
from carview.settings import FILE_NAME, commented_defaults
from carview.storage.places import appearing_whole, write_whole
from carview.synthetic.film import film_walkaround, key_angles
from carview.synthetic.flight.drone import Drone
from carview.synthetic.flight.film import film_flight, mot_detections
from carview.synthetic.flight.simulation import simulate
from carview.synthetic.truth_sheet import truth_sheet
from carview.workspace import Workspace

DETECTOR = Path(__file__).with_name("demo-detector.pt")
SEEDS = range(1, 11)
SIZE = 640, 360
SECONDS, RATE = 18, 4
FLIGHT_SEED, FLIGHT_SECONDS, FLIGHT_RATE = 1, 150, 5

_DETECTORS = f'[detectors]\nplate = "{DETECTOR.name}"\nvehicle = "{DETECTOR.name}"\n'
_HOME = "carview-demo"
_OWN_VARIABLES = ("CARVIEW_HOME", "CARVIEW_DEVICE", "CARVIEW_ORIENTATION__", "CARVIEW_MLFLOW__PORT")


def open_demo() -> Workspace:
    """Create the demo's workspace if need be: in `CARVIEW_HOME` unless that holds other work, or else ./carview-demo.

    It clears the `foreign_variables`, which would send renders to the user's own storage or MLflow server.
    """
    places = [Path(place).expanduser().resolve() for place in (os.environ.get("CARVIEW_HOME"), _HOME) if place]
    if (home := next(filter(_is_free, places), None)) is None:
        raise CarviewError(f"{places[-1]} holds files that are not the demo's. Set CARVIEW_HOME to a new folder.")
    for name in foreign_variables():
        del os.environ[name]
    if not (home / FILE_NAME).exists():
        settings = commented_defaults().replace("[detectors]\n", f"{_DETECTORS}\n")
        # Its videos are renders already.
        settings = settings.replace("[orientation]\n", "[orientation]\nrenders = 0\n\n")
        # The model for single pictures would take minutes, and a second download.
        write_whole(home / FILE_NAME, settings.replace("[state_model]\n", '[state_model]\nstill = "none"\n\n').encode())
    if not (home / DETECTOR.name).exists():
        write_whole(home / DETECTOR.name, DETECTOR.read_bytes())
    workspace = Workspace.open(home, str(home / "inputs"))
    workspace.create()
    return workspace


def foreign_variables() -> list[str]:
    """Those that are set for the user's own work."""
    return [
        name
        for name in os.environ
        if name.upper().startswith("CARVIEW_") and not name.upper().startswith(_OWN_VARIABLES)
    ]


def _is_free(home: Path) -> bool:
    """New, empty, or set to the demo's detector, with which it can hold no other work."""
    if (home / FILE_NAME).exists():
        return _DETECTORS.encode() in (home / FILE_NAME).read_bytes().replace(b"\r", b"")
    return not home.is_file() and not any(home.glob("[!.]*"))


def render_inputs(workspace: Workspace) -> None:
    """Add the videos that are missing, with their truth in truth/."""
    videos, truth, keys = workspace.inputs / "walkarounds", workspace.home / "truth", []
    for seed in track(SEEDS, "Rendering videos", len(SEEDS)):
        name = f"car-{seed:02}"
        video, frames = videos / f"{name}.mp4", truth / f"{name}-frames.csv"
        if not (video.exists() and frames.exists()):
            film = film_walkaround(seed, size=SIZE, seconds=SECONDS, rate=RATE)
            write_whole(truth / f"{name}.jpg", encode_jpeg(truth_sheet(film)))
            write_whole(truth / f"{name}-objects.csv", film.objects.write_csv(float_precision=2).encode())
            write_whole(frames, film.frames.write_csv(float_precision=3).encode())
            write_whole(video, film.video)
        keys.append(key_angles(pl.read_csv(frames.read_bytes())).select(pl.lit(video.name).alias("video"), pl.all()))
    if not (table := videos / "key_angles.csv").exists():
        write_whole(table, pl.concat(keys).write_csv(float_precision=1).encode())


def render_flight(workspace: Workspace) -> None:
    """Add the flight if it is missing. Its true boxes, some dropped and all jittered, stand in for a detector."""
    video = workspace.home / "inputs" / "flights" / "flight-01.mp4"
    if video.exists() and video.with_suffix(".detections.txt").exists():
        return
    # Three turns of a traffic light, so that each split has its own queue.
    traffic = simulate(
        FLIGHT_SEED,
        FLIGHT_SECONDS,
        length=500,
        vehicles_per_km=24,
        speed_limit=11,
        red_seconds=18,
        changes_per_minute=30,
    )
    drone = Drone(across=110, speed=0.5, turn=30)
    with appearing_whole(video) as partial:
        truth = film_flight(traffic, partial, seed=FLIGHT_SEED, size=SIZE, rate=FLIGHT_RATE, camera=drone)
    write_whole(workspace.home / "truth" / f"{video.stem}.csv", truth.write_csv(float_precision=2).encode())
    boxes = mot_detections(truth, seed=FLIGHT_SEED, dropped=0.05, jitter=0.02)
    write_whole(video.with_suffix(".detections.txt"), boxes.encode())
