"""Screening stored photos, each on its own."""

from functools import cache
from typing import Any

import polars as pl
from PIL import Image

from carview.detection.boxes import main_vehicle
from carview.detection.cache import CachedDetect, box_of, cached_detections
from carview.detection.detectors import Detectors
from carview.media.photo import decode_photo
from carview.privacy.decisions import PHOTO_TIMESTAMP
from carview.privacy.masks import Finding, findings_of
from carview.privacy.screening import MaskStored, Screened, Settled, cached_masks, settle
from carview.privacy.search import Search
from carview.progress import track


def screen_photos(detectors: Detectors, photos: pl.DataFrame, description: str) -> Settled:
    """A box from the labels says which is the main vehicle."""
    workspace, search = detectors.workspace, Search(detectors)
    with cached_detections(workspace.store, detectors.vehicle) as find_scene, cached_masks(search) as mask:
        rows = track(photos.iter_rows(named=True), description, photos.height)
        screened = [_screen(search, row, find_scene, mask) for row in rows]
    return settle(workspace, photos, screened, is_video=False)


def _screen(search: Search, row: dict[str, Any], find_scene: CachedDetect, mask: MaskStored) -> Screened:
    workspace, content = search.detectors.workspace, row["picture"]

    @cache
    def picture() -> Image.Image:
        return decode_photo(workspace.store.read_picture(content), content)

    def load() -> tuple[Image.Image, list[Finding]]:
        return picture(), findings_of(search.photo(picture(), scene)) + drawn

    scene = find_scene(content, picture)
    drawn = findings_of((each.drawn for each in workspace.reviews.standing(content) if each.drawn), "drawn")
    vehicle = box_of(row) or main_vehicle(scene, (row["width"], row["height"]))
    return Screened(content, PHOTO_TIMESTAMP, mask((content, drawn), load, vehicle, row["angle"]))
