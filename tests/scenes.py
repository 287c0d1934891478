"""Drawn cars whose angle, box and plate are known exactly, and detectors that find them by colour."""

import io
import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image, ImageDraw

from carview.detection.boxes import Box, Detection
from carview.detection.detectors import Detector, Detectors
from carview.storage.weights import Weights
from carview.training.device import Compute
from carview.workspace import Workspace

SIZE = (192, 128)
FPS = 10


def draw_car(angle, seed=0, *, car=True, plate=True):
    """A blue body with a lamp that circles with the angle, and a magenta plate outside the side views.

    Without the car there is a green square, by which a held picture is known.
    """
    ground = np.random.default_rng(seed).integers(60, 190, (8, 12), np.uint8)
    picture = Image.fromarray(ground).resize(SIZE, Image.Resampling.BICUBIC).convert("RGB")
    if not car:
        ImageDraw.Draw(picture).rectangle((70, 40, 120, 90), (0, 255, 0))
    else:
        draw, across, down = ImageDraw.Draw(picture), math.sin(math.radians(angle)), math.cos(math.radians(angle))
        half_width = 48 + 12 * abs(across)
        draw.rectangle((96 - half_width, 16, 96 + half_width, 116), (0, 0, 230))
        draw.circle((96 + 30 * across, 54 + 24 * down), 11, "white")
        if plate and abs(down) > 0.2:
            draw.rectangle((76, 96, 115, 109), (255, 0, 255))
    return picture


def plate_pixels(picture):
    red, green, blue = np.asarray(picture.convert("RGB")).transpose(2, 0, 1)
    return (red > 190) & (green < 80) & (blue > 190)


def held_pixels(picture):
    red, green, blue = np.asarray(picture.convert("RGB")).transpose(2, 0, 1)
    # An opening, since thin green lines are the labels' arrows.
    return cv2.erode(((red < 60) & (green > 220) & (blue < 60)).view(np.uint8), np.ones((12, 12))) > 0


def body_pixels(picture):
    red, green, blue = np.asarray(picture).transpose(2, 0, 1)
    return (red < 50) & (green < 50) & (blue > 180)


def write_video(path, pictures, *, times=None, codec="libx264", options=None, prepare=None, rate=FPS):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(codec, rate=rate, options={"crf": "14"})
        stream.width, stream.height = pictures[0].size
        if prepare:
            prepare(stream)
        for position, picture in enumerate(pictures):
            frame = av.VideoFrame.from_image(picture)
            frame.pts = round(times[position] * rate) if times else position
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def add_walkaround(inputs, name, seed, *, keys=True, without_plate=(), without_car=()):
    """A clockwise lap of 36 frames, 10° apart."""
    folder = inputs / "walkarounds"
    shown = [{"car": frame not in without_car, "plate": frame not in without_plate} for frame in range(36)]
    write_video(folder / name, [draw_car(10 * frame, seed, **parts) for frame, parts in enumerate(shown)])
    if keys:
        table = folder / "key_angles.csv"
        before = table.read_text("utf-8") if table.exists() else "video,frame,angle\n"
        table.write_text(before + "".join(f'"{name}",{frame},{10 * frame}\n' for frame in (0, 9, 18, 27, 35)), "utf-8")


def add_photos(folder, seeds, *, ids=True, angles=(0, 50, 90, 200)):
    folder.mkdir(parents=True)
    lines = ["image,angle,vehicle"]
    for seed in seeds:
        for angle in angles:
            draw_car(angle, seed).save(folder / f"{seed}-{angle}.png")
            lines.append(f"{seed}-{angle}.png,{angle},{f'car-{seed}' if ids else ''}")
    (folder / "labels.csv").write_text("\n".join(lines) + "\n")


def opened(data):
    return Image.open(io.BytesIO(data))


@dataclass
class ColourNetwork:
    label: str
    pixels_of: object
    calls: list

    @property
    def classes(self):
        return [self.label, "person"]

    def detect(self, picture, side, confidence):
        self.calls.append(self.label)
        rows, columns = np.nonzero(self.pixels_of(picture))
        if len(rows) < 20:
            return []
        return [
            Detection(self.label, 0.9, Box(*map(float, (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))))
        ]


@dataclass(frozen=True)
class ColourDetectors(Detectors):
    calls: list = field(default_factory=list)

    @cached_property
    def plate(self):
        return self._detector("plate", plate_pixels)

    @cached_property
    def vehicle(self):
        return self._detector("vehicle", body_pixels)

    def _detector(self, label, pixels_of):
        classes = {label: label} | ({"person": "person"} if label == "vehicle" else {})
        detector = Detector(Weights(label, label, label, Path), self.compute, classes, 0.05, 640, 640)
        vars(detector)["network"] = ColourNetwork(label, pixels_of, self.calls)
        return detector


def detectors_for(home, inputs=None):
    """A fresh look at the workspace and its inputs, as each command takes."""
    return ColourDetectors(Workspace.open(home, str(inputs) if inputs else None), Compute("cpu"))
