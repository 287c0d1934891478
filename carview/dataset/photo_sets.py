"""Labelled photos: `photos/<set>` joins the dataset, and `evaluation/<set>` only ever scores models."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from carview.dataset.photo_folder import read_folder
from carview.dataset.photo_labels import LABELS, PhotoLabel
from carview.dataset.published_split import PUBLISHED_SPLIT, published_table
from carview.dataset.source import FolderSource
from carview.dataset.stored_photos import DECODED, store_photos
from carview.detection.boxes import BOX_COLUMNS, CORNERS
from carview.errors import InputError
from carview.privacy.photos import screen_photos
from carview.storage.places import fingerprint
from carview.storage.store import Output, Version

PHOTOS = pl.Schema({"image": pl.String, "angle": pl.Float64, "vehicle": pl.String, **BOX_COLUMNS, **DECODED})


@dataclass(frozen=True)
class LabelledPhotos(FolderSource):
    def labelling_steps(self) -> list[Version]:
        return [self.photos]

    def details(self) -> dict[str, Any]:
        return {"problems": self.photos.summary["problems"]}

    @cached_property
    def photos(self) -> Version:
        """The photos that decode and have a usable label, copied into the store."""
        store, folder = self.workspace.store, self.folder
        found = read_folder(store, self.files, folder)
        labels, pictures, problems = found.labels, found.pictures, found.problems

        def build() -> Output:
            by_hash = {pictures[label.image]: found.files[label.image] for label in labels}
            decoded, faults = store_photos(store, by_hash, self.kind, f"Reading {self.name}")
            rows, all_problems = [], [*problems, *faults]
            for label in labels:
                try:
                    if photo := decoded.get(pictures[label.image]):
                        rows.append(_photo_row(label, photo))
                except InputError as error:
                    all_problems.append(str(error))
            if not rows:
                raise InputError(all_problems[0] if all_problems else f"{folder}/{LABELS}: it has no rows. Add some.")
            summary = {"pictures": len(rows), "problems": all_problems}
            files = {PUBLISHED_SPLIT: published_table(found.parts)} if found.parts else {}
            return Output({"photos": pl.DataFrame(rows, schema=PHOTOS), **files}, summary)

        values = [[label.image, label.angle, label.vehicle, label.box, pictures[label.image]] for label in labels]
        inputs = {"labelled_photos": fingerprint(folder, values, problems)}
        if found.parts:
            inputs[PUBLISHED_SPLIT] = fingerprint(found.parts)
        return store.step("photos", 1, inputs, {}, build)


class EvaluationSet(LabelledPhotos):
    kind = "evaluation"


class PhotoSet(LabelledPhotos):
    kind = "photos"

    def steps(self) -> list[Version]:
        return [self.photos, self.anonymized_photos]

    @cached_property
    def anonymized_photos(self) -> Version:
        reviews = self.workspace.reviews
        decisions = reviews.ids_of(self.photos.table()["picture"]) if reviews.ids else []

        def build() -> Output:
            pictures, summary = screen_photos(self.detectors, self.photos.table(), f"Finding plates in {self.name}")
            return Output({"anonymized_photos": pictures}, {**summary, **self.detectors.description})

        inputs: dict[str, Version | str] = {"photos": self.photos, "screening": self.detectors.screening_fingerprint}
        settings = {**self.workspace.settings.privacy.model_dump(), "decisions": decisions}
        return self.workspace.store.step("anonymized_photos", 2, inputs, settings, build)


def _photo_row(label: PhotoLabel, photo: dict[str, Any]) -> dict[str, Any]:
    size = photo["width"], photo["height"]
    box = label.box.clipped(size) if label.box else None
    if label.box and box and box.area < label.box.area / 2:
        raise label.row.error(
            f"the box lies outside {label.image}, which is {size[0]} × {size[1]} upright. Correct it."
        )
    corners = box._asdict() if box else dict.fromkeys(CORNERS)
    return {"image": label.image, "angle": label.angle, "vehicle": label.vehicle, **corners, **photo}
