"""`detectors/<name>`: pictures with boxes in YOLO format, to train that detector."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from carview.dataset.corrections import CORRECTED_DETECTOR, Correction, corrections
from carview.dataset.detector_split import split_detector_pictures
from carview.dataset.source import FolderSource
from carview.dataset.stored_photos import DECODED, store_photos
from carview.dataset.yolo_labels import Doubt, Label, read_boxes, read_classes
from carview.dataset.yolo_layout import Layout, read_layout
from carview.detection.aerial_scale import AERIAL
from carview.detection.class_names import meaning
from carview.errors import InputError
from carview.parallel import threaded_map
from carview.storage.inputs import InputFile, hash_files
from carview.storage.places import fingerprint
from carview.storage.store import Output, Version
from carview.workspace import Workspace

_BOXES = pl.List(pl.Struct({"class_id": pl.Int32, **dict.fromkeys(Label._fields[1:], pl.Float64)}))
PICTURES = pl.Schema([("image", pl.String), *DECODED.items(), ("boxes", _BOXES)])
_MOST_PROBLEMS = 10


@dataclass(frozen=True)
class DetectorSet(FolderSource):
    kind = "detectors"

    @classmethod
    def names(cls, workspace: Workspace) -> list[str]:
        return sorted({*super().names(workspace), *([CORRECTED_DETECTOR] if corrections(workspace) else [])})

    @property
    def classes(self) -> list[str]:
        classes: list[str] = json.loads(self.dataset.read("classes.json"))
        return classes

    def labelling_steps(self) -> list[Version]:
        return [self.dataset]

    def errors(self) -> list[str]:
        return [line for error in super().errors() for line in error.splitlines()]

    @cached_property
    def dataset(self) -> Version:
        """Every picture with its boxes and its split. One fault refuses it all: a dropped box would teach a miss."""
        if self.name.lower() in ("images", "labels"):
            raise InputError(f"{self.folder}: a detector needs a folder of its own. Move it to {self.kind}/<name>/.")
        if not re.fullmatch(r"[\w.-]+", self.name):
            raise InputError(f"{self.folder}: this cannot name a model. Use only letters, digits, -, _ and full stops.")
        store, files = self.workspace.store, self.files
        corrected = corrections(self.workspace) if self.name == CORRECTED_DETECTOR else []
        layout = read_layout(files, self.folder) if files or not corrected else Layout()
        self._refuse(layout.problems)
        used = [*layout.class_lists, *layout.labels, *filter(None, layout.labels.values())]
        hashes = hash_files(store, self.folder, [files[name] for name in used], unreadable := list[str]())
        self._refuse([f"{self.kind}/{problem}" for problem in unreadable])
        inputs = {"files": fingerprint(hashes), **({"reviews": fingerprint(corrected)} if corrected else {})}
        return store.step("detector_dataset", 2, inputs, {}, lambda: self._build(layout, hashes, corrected))

    def _build(self, layout: Layout, hashes: dict[str, str], corrected: list[Correction]) -> Output:
        store, files = self.workspace.store, self.files
        classes = self._read_classes(files, layout) if files else []
        pictures = {image: hashes[files[image].name] for image in layout.labels}
        by_hash = {picture: files[image] for image, picture in pictures.items()}
        decoded, problems = store_photos(store, by_hash, self.kind, f"Reading {self.name}")

        def read(label: str | None) -> tuple[list[Label], set[Doubt]]:
            try:
                return read_boxes(files[label].read(), f"{self.folder}/{label}", len(classes)) if label else ([], set())
            except InputError as error:
                problems.append(str(error))
                return [], set()

        labels = dict(zip(layout.labels, threaded_map(read, layout.labels.values()), strict=True))
        self._refuse(sorted(problems))
        rows = [
            {"image": image, **decoded[pictures[image]], "boxes": [box._asdict() for box in boxes]}
            for image, (boxes, _) in labels.items()
        ]
        labels_drawn = sorted({box.label for each in corrected for box in each.boxes}, reverse=True)
        classes += [label for label in labels_drawn if label not in map(meaning, classes)]
        rows += threaded_map(lambda each: each.row(store, classes), corrected)
        if not any(row["boxes"] for row in rows):
            raise InputError(f"{self.folder}/labels: every file is empty. Write a row for each box.")
        settings = self.workspace.settings.dataset
        table, notices = split_detector_pictures(
            store, pl.DataFrame(rows, schema=PICTURES), self.folder, settings, sites_by_name=self.name == AERIAL
        )

        splits = {split: _counts(table.filter(split=split), classes) for split in ("train", "validation", "test")}
        if unlabelled := [image for image, label in layout.labels.items() if label is None]:
            notices.append(
                f"{self.folder}: {len(unlabelled):,} pictures without a label file, such as {unlabelled[0]}, "
                "count as showing nothing."
            )
        for doubt in Doubt:
            if doubtful := [layout.labels[image] for image, (_, doubts) in labels.items() if doubt in doubts]:
                notices.append(f"{self.folder}: {len(doubtful):,} files, such as {doubtful[0]}, have {doubt}.")
        if splits["test"]["pictures"] and not any(splits["test"]["boxes"].values()):
            notices.append(f"{self.folder}: the test pictures have no boxes, so they are not scored.")
        for split, outcome in {"train": "learned", "validation": "validated"}.items():
            if absent := [name for name, count in splits[split]["boxes"].items() if not count]:
                notices.append(f"{self.folder}: {split} has no box of {', '.join(absent)}, which cannot be {outcome}.")
        boxes = sum(len(row["boxes"]) for row in rows)
        summary = {"pictures": table.height, "boxes": boxes, "splits": splits, "notices": notices}
        return Output({"detector_dataset": table, "classes.json": json.dumps(classes).encode()}, summary)

    def _read_classes(self, files: dict[str, InputFile], layout: Layout) -> list[str]:
        lists = {name: read_classes(files[name].read(), f"{self.folder}/{name}") for name in layout.class_lists}
        # labelImg adds to its copy as new classes turn up, so an older one may stop short.
        fullest = max(lists, key=lambda name: len(lists[name]))
        for name, classes in lists.items():
            if classes != lists[fullest][: len(classes)]:
                raise InputError(
                    f"{self.folder}/{name}: it numbers the classes otherwise than {fullest}. "
                    "Keep the one that the labels follow."
                )
        return lists[fullest]

    def _refuse(self, problems: list[str]) -> None:
        if rest := problems[_MOST_PROBLEMS:]:
            problems = [*problems[:_MOST_PROBLEMS], f"{self.folder}: {len(rest):,} more files have faults."]
        if problems:
            raise InputError("\n".join(problems))


def _counts(pictures: pl.DataFrame, classes: list[str]) -> dict[str, Any]:
    ids = [box["class_id"] for boxes in pictures["boxes"].to_list() for box in boxes]
    return {"pictures": pictures.height, "boxes": {name: ids.count(index) for index, name in enumerate(classes)}}
