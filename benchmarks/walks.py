"""Videos whose angles are known, for the benchmarks of labels."""

from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import polars as pl

from carview.synthetic.film import film_walkaround

SEEDS = range(700, 720)
# Size, seconds and frames a second, which the seeds take in turn.
_FORMS = [((640, 360), 20, 15), ((640, 360), 30, 10), ((360, 640), 25, 12), ((1280, 720), 24, 10), ((640, 360), 12, 24)]


@dataclass(frozen=True)
class Walk:
    video: Path
    truth: pl.DataFrame
    """`frame` and `angle`, for some or all of the frames."""

    def keys(self) -> pl.DataFrame:
        """The paper's eight: the first frame that has a true angle, and those nearest each 45° from there."""
        travelled = np.unwrap(self.truth["angle"].to_numpy(), period=360)
        rows = np.abs(np.abs(travelled - travelled[0]) - np.arange(0, 360, 45)[:, None]).argmin(1)
        return self.truth[np.unique(rows)].select("frame", "angle")


def rendered(scratch: Path, seed: int, form: tuple[tuple[int, int], int, int] | None = None) -> Walk:
    video = scratch / "films" / f"walk-{seed}.mp4"
    if not (truth := video.with_suffix(".csv")).exists():
        size, seconds, rate = form or _FORMS[seed % len(_FORMS)]
        film = film_walkaround(seed, size=size, seconds=seconds, rate=rate)
        video.parent.mkdir(parents=True, exist_ok=True)
        video.write_bytes(film.video)
        film.frames.write_csv(truth)
    return Walk(video, pl.read_csv(truth))


def hand_held(orbits: Path, scratch: Path) -> list[Walk]:
    """Each video of the folder, and the same played backwards."""
    walks = []
    for (name,), rows in pl.read_csv(orbits / "truth.csv").group_by("video", maintain_order=True):
        truth = rows.select("frame", angle=pl.col("travelled") % 360)
        backwards = scratch / "films" / f"{Path(name).stem}-backwards.mp4"
        last = _reverse(orbits / name, backwards) - 1
        walks += [
            Walk(orbits / name, truth),
            Walk(backwards, truth.with_columns(frame=last - pl.col("frame")).reverse()),
        ]
    return walks


def _reverse(source: Path, target: Path) -> int:
    """Gives the number of frames."""
    with av.open(source) as container:
        pictures = [frame.to_ndarray(format="yuv420p") for frame in container.decode(video=0)]
        played = container.streams.video[0]
        size, rate = (played.width, played.height), played.average_rate
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with av.open(target, "w") as container:
            stream = container.add_stream("libx264", rate, {"crf": "18", "preset": "veryfast"})
            stream.width, stream.height = size
            for picture in reversed(pictures):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="yuv420p")))
            container.mux(stream.encode())
    return len(pictures)
