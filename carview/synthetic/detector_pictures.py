"""Rendered pictures with their boxes, in the folder layout that the detector assets read."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from PIL import Image
from upath import UPath

from carview.media.photo import encode_jpeg
from carview.parallel import threaded_map
from carview.progress import track
from carview.render_marks import RENDERED_PLATE
from carview.storage.places import write_whole
from carview.synthetic.scene import Scene, Shot

CLASSES = {"car": "car", "plate": RENDERED_PLATE, "person": "person", "face": "face"}
# Below this many pixels that show, nothing could be recognised.
_LEAST_PIXELS = {"car": 150, "plate": 12, "person": 80, "face": 12}


def write_detector_pictures(folder: UPath, seeds: Mapping[str, range], views: int, size: tuple[int, int]) -> None:
    """`views` pictures of each seed's scene, under the name of the seed's split."""

    def write_scene(job: tuple[str, int]) -> None:
        split, seed = job
        scene, chance = Scene(seed), np.random.default_rng(seed)
        cameras = scene.walk.cameras(720, size)
        for view, frame in enumerate(
            np.linspace(0, 720, views, endpoint=False) + chance.uniform(0, 720 / views, views)
        ):
            camera = cameras[int(frame)]
            # Every other view looks aside, or the detector would expect a car in the middle and meet few people.
            camera = replace(camera, target=camera.target + view % 2 * chance.normal(0, (1.5, 1.5, 0.2)))
            shot, name = scene.shoot(camera, time=chance.uniform(0, 60)), f"{split}/{seed}-{view}"
            jpeg = encode_jpeg(Image.fromarray(shot.picture), quality=int(chance.integers(55, 95)))
            write_whole(folder / "images" / f"{name}.jpg", jpeg)
            write_whole(folder / "labels" / f"{name}.txt", _labels(shot, size).encode())

    jobs = [(split, seed) for split in seeds for seed in seeds[split]]
    list(track(threaded_map(write_scene, jobs), "Rendering scenes", len(jobs)))
    write_whole(folder / "classes.txt", "".join(f"{name}\n" for name in CLASSES.values()).encode())


def _labels(shot: Shot, size: tuple[int, int]) -> str:
    lines = []
    for sighting in shot.sightings:
        if sighting.pixels >= _LEAST_PIXELS[sighting.label]:
            shares = np.divide([*sighting.box.centre, sighting.box.width, sighting.box.height], size * 2)
            lines.append(f"{list(CLASSES).index(sighting.label)} {' '.join(f'{share:.5f}' for share in shares)}\n")
    return "".join(lines)
