"""Screening stored photos, each on its own."""

from functools import cache, partial

import polars as pl
from PIL import Image

from carview.detection.boxes import CORNERS, main_vehicle
from carview.detection.cache import box_of, cached_detections
from carview.detection.detectors import Detectors
from carview.media.photo import decode_photo
from carview.privacy.screening import SCREENING, screen
from carview.progress import track


def screen_photos(detectors: Detectors, photos: pl.DataFrame, description: str) -> pl.DataFrame:
    """`photos` with the columns of `SCREENING`. A box from the labels stands in for the vehicle detector."""
    store, privacy, rows = detectors.workspace.store, detectors.workspace.settings.privacy, []

    def load(picture: str) -> Image.Image:
        return decode_photo(store.read_picture(picture), picture)

    with (
        cached_detections(store, detectors.vehicle) as find_vehicles,
        cached_detections(store, detectors.plate) as find_plates,
    ):
        for row in track(photos.iter_rows(named=True), description, photos.height):
            photo, size = (row["picture"], cache(partial(load, row["picture"]))), (row["width"], row["height"])
            vehicle = box_of(row) or main_vehicle(find_vehicles(*photo), size)
            rows.append(screen(row["angle"], vehicle, find_plates(*photo), size, privacy))
    return photos.drop(CORNERS).hstack(pl.DataFrame(rows, schema=SCREENING))
