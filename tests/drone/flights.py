"""Small rendered flights whose traffic is scripted, so that each expected state can be read off the script."""

import av
import numpy as np
import polars as pl

from carview.detection.detectors import Detectors
from carview.drone.analysis import analyse_flight
from carview.synthetic.flight.drone import Drone
from carview.synthetic.flight.film import film_flight, mot_detections
from carview.synthetic.flight.script import Script, scripted_traffic
from carview.training.device import Compute
from carview.workspace import Workspace

SIZE, RATE, SECONDS = (640, 360), 10, 10
CHANGES, STOPS, SWERVES, TRUCK = range(4)
SCRIPTS = [
    Script(start=125, speed=7, lane=[(3, 0), (7, 1)]),
    Script(start=135, speed=[(1, 6), (4, 0), (8, 0), (10, 4)], lane=2),
    Script(start=113, speed=7, lane=[(2, 1), (4, 1.25), (6, 1)]),
    Script(start=100, speed=7, lane=0, kind="truck"),
    *(Script(start=start, speed=7, lane=lane) for start, lane in ((137, 0), (114, 0), (138, 1), (102, 1), (146, 2))),
    *(Script(start=start, speed=9, lane=lane, is_oncoming=True) for start, lane in ((95, 0), (110, 0), (100, 1))),
]
FLYING = Drone(across=100, speed=5, start=130, turn=30, climb=0.2)


def film(video, scripts=SCRIPTS, *, seed=0, camera=FLYING, seconds=SECONDS, **road):
    """Writes the video and its detections, and gives the truth."""
    video.parent.mkdir(parents=True, exist_ok=True)
    traffic = scripted_traffic(scripts, seconds, **road)
    truth = film_flight(traffic, video, seed=seed, size=SIZE, rate=RATE, camera=camera)
    write_detections(video, truth)
    return truth


def detections_of(video):
    return video.with_suffix(".detections.txt")


def write_detections(video, truth):
    detections_of(video).write_text(mot_detections(truth, seed=0, dropped=0.1, jitter=0.02))


def analyse(video, **options):
    detectors = Detectors(Workspace.open(video.parent / "no-workspace"), Compute("cpu"))
    return analyse_flight(detectors, video, detections_of(video), **options)


def rows_of(states, truth, vehicle):
    """Those of the one track that is on the vehicle half-way through its time in view."""
    own = truth.filter(vehicle=vehicle)
    middle = own.row(own.height // 2, named=True)
    distance = (pl.col("x1") - middle["x1"]).abs() + (pl.col("y1") - middle["y1"]).abs()
    return states.filter(track=states.filter(frame=middle["frame"]).sort(distance)["track"][0])


def pictures_of(video):
    with av.open(video) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def write_video(video, pictures):
    with av.open(video, "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "ultrafast"})
        stream.height, stream.width = pictures[0].shape[:2]
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")))
        container.mux(stream.encode())
