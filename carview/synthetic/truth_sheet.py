"""Frames of a rendered video with their truth drawn on them, to check one against the other by eye."""

import io

import polars as pl
from PIL import Image, ImageDraw, ImageFont

from carview.angles import wrap
from carview.detection.boxes import CORNERS
from carview.media.video import index_frames, read_frames
from carview.synthetic.film import PLATE_CORNERS, Film, key_angles

_COLOURS = {"car": "#22dd55", "plate": "#ff22dd", "person": "#22ccff", "face": "#ffdd22"}


def truth_sheet(film: Film, columns: int = 4) -> Image.Image:
    """The key frames as they decode, with the angle, each box, and each plate's outline and top left corner."""
    keys = key_angles(film.frames).head(-1).join(index_frames(io.BytesIO(film.video), "film"), on="frame").sort("frame")
    tiles = [picture for _, picture in read_frames(io.BytesIO(film.video), "film", keys["timestamp"])]
    width, height = tiles[0].size
    sheet = Image.new("RGB", (width * columns, height * -(-len(tiles) // columns)))
    for position, (tile, key) in enumerate(zip(tiles, keys.iter_rows(named=True), strict=True)):
        draw = ImageDraw.Draw(tile)
        for row in film.objects.filter(pl.col("frame") == key["frame"]).iter_rows(named=True):
            colour = _COLOURS[row["label"]]
            if row["label"] == "plate":
                corners = [row[name] for name in PLATE_CORNERS]
                draw.polygon(corners, outline=colour)
                draw.circle(corners[:2], 2, colour)
            else:
                draw.rectangle([row[name] for name in CORNERS], outline=colour, width=1 + row["is_main"])
        font = ImageFont.load_default(height / 12)
        draw.text((8, 4), f"{wrap(round(key['angle'], 1)):.1f}°", "white", font, stroke_width=2, stroke_fill="black")
        sheet.paste(tile, (position % columns * width, position // columns * height))
    return sheet
