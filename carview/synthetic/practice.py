"""Rendered photos that join a model's training: exact angles from heights and distances that a user's data may lack."""

import math
from typing import Any

import numpy as np
import polars as pl

from carview.detection.boxes import BOX_COLUMNS
from carview.parallel import threaded_map
from carview.progress import track
from carview.storage.store import Output, Store, Version

PRACTICE = "practice renders"
VIEWS_OF_A_CAR = 12
# Far from the seeds of the demo, its detector and the benchmarks, whose cars must stay unseen.
_FIRST_SEED = 20_000
_SIZE = 448, 320
_FARTHEST = 11
_PICTURES = pl.Schema({"picture": pl.String, "vehicle": pl.String, "angle": pl.Float64, **BOX_COLUMNS})


def practice_pictures(store: Store, count: int) -> Version:
    def build() -> Output:
        seeds = range(_FIRST_SEED, _FIRST_SEED + math.ceil(count / VIEWS_OF_A_CAR))
        cars = track(threaded_map(lambda seed: _photograph(store, seed), seeds), "Rendering practice cars", len(seeds))
        table = pl.DataFrame([row for rows in cars for row in rows][:count], _PICTURES).with_columns(
            collection=pl.lit(PRACTICE),
            width=pl.lit(_SIZE[0], pl.Int64),
            height=pl.lit(_SIZE[1], pl.Int64),
            # One view of each is enough, as of a video's frames.
            has_close_neighbours=True,
        )
        return Output({"practice_pictures": table}, {"pictures": table.height})

    return store.step("practice_pictures", 1, {}, {"count": count}, build)


def _photograph(store: Store, seed: int) -> list[dict[str, Any]]:
    # Imported here because planning a run asks for this step, and the renderer is slow to load.
    from PIL import Image

    from carview.media.photo import encode_jpeg
    from carview.synthetic.camera import Camera
    from carview.synthetic.scene import Scene

    scene, chance, rows = Scene(seed, clearing=_FARTHEST), np.random.default_rng(seed), []
    length = scene.car.shape.size.length
    for bearing in (np.arange(VIEWS_OF_A_CAR) + chance.random(VIEWS_OF_A_CAR)) * (2 * math.pi / VIEWS_OF_A_CAR):
        distance = min(_FARTHEST, length * 0.85 * 3 ** chance.random())
        from_above = distance * math.tan(math.radians(chance.uniform(12, 32)))
        height = from_above if chance.random() < 0.3 else chance.uniform(0.5, 1.9)
        position = np.array([distance * math.cos(bearing), distance * math.sin(bearing), height])
        view = min(80, 2 * math.degrees(math.atan(0.78 * length / distance)))
        camera = Camera(position, chance.normal((0, 0, 0.65), (0.2, 0.2, 0.1)), chance.normal(0, 3), view, _SIZE)
        shot = scene.shoot(camera, time=chance.uniform(0, 60))
        (box,) = (seen.box for seen in shot.sightings if seen.is_main and seen.label == "car")
        picture = store.add_picture(encode_jpeg(Image.fromarray(shot.picture), 88))
        rows.append({"picture": picture, "vehicle": f"{PRACTICE} {seed}", "angle": camera.angle, **box._asdict()})
    return rows
