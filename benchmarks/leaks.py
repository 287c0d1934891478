"""Rendered walks with their truth, and how much of each plate and face a picture leaves unmasked."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import av
import cv2
import numpy as np
import polars as pl
from PIL import Image

from carview.detection.boxes import CORNERS, Box
from carview.detection.detectors import Detector
from carview.privacy.gate import masked
from carview.privacy.masks import Mask
from carview.render_marks import RENDER_COMMENT
from carview.synthetic.film import PLATE_CORNERS, film_walkaround

LEAST_HEIGHT = {"plate": 12, "face": 20}
MOST_SHOWN = 0.05


def filmed(scratch: Path, seed: int, size: tuple[int, int], seconds: int, rate: int) -> Path:
    """The video. Its truth lies beside it, as .frames and .objects in Parquet."""
    video = scratch / "films" / f"walk-{seed}.mp4"
    if not video.exists():
        film = film_walkaround(seed, size=size, seconds=seconds, rate=rate)
        video.parent.mkdir(parents=True, exist_ok=True)
        film.frames.write_parquet(video.with_suffix(".frames"))
        film.objects.write_parquet(video.with_suffix(".objects"))
        video.write_bytes(film.video)
    return video


def edit_video(source: Path, target: Path, edit: Callable[[int, Image.Image], None], repeats: int = 1) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with av.open(target, "w") as copy:
        copy.metadata["comment"] = RENDER_COMMENT
        for _ in range(repeats):
            with av.open(source) as original:
                if not copy.streams:
                    played = original.streams.video[0]
                    stream = copy.add_stream("libx264", played.average_rate, {"crf": "20", "preset": "veryfast"})
                    stream.width, stream.height = played.width, played.height
                for number, frame in enumerate(original.decode(video=0)):
                    edit(number, picture := Image.fromarray(frame.to_ndarray(format="rgb24")))
                    copy.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")))
        copy.mux(stream.encode())


def covered_by(masks: Iterable[Mask], size: tuple[int, int]) -> np.ndarray:
    return np.asarray(masked(Image.new("RGB", size), masks).getchannel(0)) > 0


def default_call(detector: Detector, picture: Image.Image) -> list[Mask]:
    """ultralytics' defaults, with each box filled as it is."""
    return [
        Mask(label, score, "detected", box, box) for label, score, box in detector.network.detect(picture, 640, 0.25)
    ]


def filled(corners: np.ndarray, window: tuple[int, int, int, int]) -> np.ndarray:
    """Which of the window's pixels lie in the polygon."""
    left, top, right, bottom = window
    inside = np.zeros((bottom - top, right - left), np.uint8)
    cv2.fillConvexPoly(inside, np.round((corners - [left, top] - 0.5) * 16).astype(np.int32), 1, shift=4)
    return inside.view(bool)


def count_leaks(objects: pl.DataFrame, covered: np.ndarray) -> Counter[str]:
    """For one frame's objects: how many of each kind are large enough to count, and how many of those show."""
    counts = Counter[str]()
    for row in objects.filter(pl.col("label").is_in(list(LEAST_HEIGHT))).iter_rows(named=True):
        box = Box(*(row[end] for end in CORNERS)).clipped(covered.shape[::-1])
        left, top, right, bottom = window = box.whole_pixels()
        bare = ~covered[top:bottom, left:right]
        if row["label"] == "face":
            kind, height, shown = "faces", box.height, bare.mean()
        else:
            corners = np.array([row[name] for name in PLATE_CORNERS], np.float32).reshape(4, 2)
            kind, height = "main" if row["is_main"] else "other", (corners[2:, 1].sum() - corners[:2, 1].sum()) / 2
            # Where something hides part of the plate, this counts too much as shown and never too little.
            shown = min((bare & filled(corners, window)).sum(), row["pixels"]) / max(1, cv2.contourArea(corners))
        if height >= LEAST_HEIGHT[row["label"]]:
            counts.update({kind: 1, f"{kind} shown": int(shown > MOST_SHOWN)})
    return counts


def describe_leaks(counts: Counter[str]) -> str:
    kinds = {"main": "main car's plates", "other": "other plates", "brief": "brief plates", "faces": "faces"}
    shown = (f"{words} {counts[f'{kind} shown']} of {counts[kind]}" for kind, words in kinds.items() if counts[kind])
    return f"shown: {', '.join(shown)}"
