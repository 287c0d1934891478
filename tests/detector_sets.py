"""Drawn cars as a dataset in YOLO format, and a YOLO small enough to learn them in seconds."""

import numpy as np

from tests.scenes import SIZE, body_pixels, draw_car, plate_pixels

TINY_YOLO = """\
backbone:
  - [-1, 1, Conv, [8, 3, 2]]
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, Conv, [16, 3, 2]]
head:
  - [[-1], 1, Detect, [nc]]
nc: 1
"""
SPLIT = {"train": range(8), "val": range(8, 10), "test": range(10, 12)}


def add_detector_set(folder, subfolders=SPLIT):
    """A picture for each seed of each subfolder, with the car as class 0 and its plate as class 1."""
    for subfolder, seeds in subfolders.items():
        for part in ("images", "labels"):
            (folder / part / subfolder).mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            picture = draw_car(seed * 37 % 70, seed)
            picture.save(folder / "images" / subfolder / f"{seed}.png")
            rows = [f"{index} {_box(pixels(picture))}\n" for index, pixels in enumerate((body_pixels, plate_pixels))]
            (folder / "labels" / subfolder / f"{seed}.txt").write_text("".join(rows))
    (folder / "classes.txt").write_text("car\nplate\n")
    return folder


def _box(pixels):
    points = np.argwhere(pixels)[:, ::-1]
    low, high = points.min(axis=0) / SIZE, (points.max(axis=0) + 1) / SIZE
    return " ".join(map(str, [*(low + high) / 2, *(high - low)]))


def write_recipe(home, *, start="tiny.yaml", epochs=2, more=""):
    home.mkdir(parents=True, exist_ok=True)
    (home / "tiny.yaml").write_text(TINY_YOLO)
    recipe = f"start = '{start}'\nepochs = {epochs}\nimage_size = 64\nbatch_size = 2\nlearning_rate = 0.01"
    (home / "carview.toml").write_text(f"device = 'cpu'\n{more}\n[detector_training]\n{recipe}\n")
    return home
