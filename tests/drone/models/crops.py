"""Made-up crops whose states are plain to see, stored as a finished split."""

import json

import numpy as np
import polars as pl
from PIL import Image, ImageDraw

from carview.drone import CLIP_SIDE, CLIP_TILES, STATES
from carview.media.photo import encode_jpeg
from carview.storage.store import Output
from carview.workspace import Workspace

COUNTS = {"train": 12, "validation": 4, "test": 4}


def draw_road(side, shade, cars, drift=0):
    """Two lane lines across the picture, `drift` pixels down, and a car that many pixels right of the centre."""
    picture, middle = Image.new("RGB", (side, side), (shade,) * 3), side // 2
    draw = ImageDraw.Draw(picture)
    for line in (-11, 11):
        draw.line([0, middle + line + drift, side, middle + line + drift], "white", 2)
    for ahead in cars:
        draw.rectangle([middle + ahead - 13, middle - 5, middle + ahead + 13, middle + 5], "navy")
    return picture


def draw_still(state, shade):
    """A stopped car stands in a queue, and one that changes lane is on a line."""
    return draw_road(256, shade, (-32, 0, 32) if state == "stop" else (0,), 11 * (state == "lane_change"))


def draw_clip(state, shade):
    strip = Image.new("RGB", (CLIP_SIDE * len(CLIP_TILES), CLIP_SIDE))
    for position, (step, follows) in enumerate(CLIP_TILES):
        ahead = 0 if follows or state == "stop" else 25 * step
        strip.paste(
            draw_road(CLIP_SIDE, shade, [ahead], 5 * step * (state == "lane_change")), (position * CLIP_SIDE, 0)
        )
    return strip


def store_split(home, settings="", *, has_clips=True, keep=True):
    """A workspace whose current state_split has those of the made-up crops for which `keep` holds."""
    home.mkdir(exist_ok=True)
    (home / "carview.toml").write_text(settings)
    (workspace := Workspace.open(home)).create()
    store, rows = workspace.store, []
    shades = iter(np.random.default_rng(0).permutation(np.arange(60, 160)).tolist())
    for split, count in COUNTS.items():
        for state in STATES * count:
            shade = next(shades)
            picture, clip = (store.add_picture(encode_jpeg(draw(state, shade))) for draw in (draw_still, draw_clip))
            rows.append((picture, clip if has_clips else None, state, split, f"road.mp4#{len(rows) // 2}"))
    crops = pl.DataFrame(rows, dict.fromkeys(("picture", "clip", "state", "split", "vehicle"), pl.String), orient="row")
    crops, sources = crops.filter(keep), json.dumps([{"name": "road.mp4"}]).encode()
    catalog = store.step("flight_catalog", 1, {}, {}, lambda: Output({"catalog.json": sources}))
    contents = {"crops": str(crops.hash_rows().sum())}
    dataset = store.step("state_dataset", 1, {"catalog": catalog}, contents, lambda: Output({"state_dataset": crops}))
    store.make_current(store.step("state_split", 1, {"dataset": dataset}, {}, lambda: Output({"state_split": crops})))
    return workspace
