"""The labelled photos of one folder: those of its `labels.csv`, those of a release, or both."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from carview.dataset.photo_labels import LABELS, PhotoLabel, dispute, labels_table, read_labels
from carview.dataset.release import Release, read_release, vehicle_id
from carview.dataset.stored_photos import PhotoFile
from carview.errors import InputError
from carview.storage.inputs import InputFile, hash_files
from carview.storage.store import Store

AUDIT = "audit.json"


@dataclass(frozen=True)
class PhotoFolder:
    labels: list[PhotoLabel]
    files: Mapping[str, PhotoFile]
    pictures: dict[str, str]
    """The hash of each label's image."""
    parts: list[tuple[str, str]]
    """Each vehicle id of a release with each part that lists it."""
    problems: list[str]


def read_folder(store: Store, files: Mapping[str, InputFile], folder: str) -> PhotoFolder:
    _refuse_telling_masks(files, folder)
    table, release = labels_table(files), read_release(store, files, folder)
    if not release.labels:
        if table is None:
            raise InputError(release.problems[0] if release.problems else _nothing_to_read(folder))
        # A train.csv beside a labels.csv need not be a release at all.
        release = Release()
    own, problems = read_labels(table, files, folder) if table else ([], [])
    problems += release.problems

    images = dict.fromkeys(label.image for label in (*own, *release.labels) if label.image not in release.unpacked)
    hashes = hash_files(store, folder, [files[image] for image in images], problems)
    pictures = {image: hashes[files[image].name] for image in images if files[image].name in hashes}
    pictures |= {image: photo.picture for image, photo in release.unpacked.items()}
    own, published = ([label for label in labels if label.image in pictures] for labels in (own, release.labels))
    labels = _combined(_with_release_ids(own, release, folder), published, pictures, problems)
    return PhotoFolder(labels, {**files, **release.unpacked}, pictures, release.parts, problems)


def _refuse_telling_masks(files: Mapping[str, InputFile], folder: str) -> None:
    """An export whose masks were skewed by their labels would give a model the answer."""
    for name, file in files.items():
        if name.rpartition("/")[2] == AUDIT and b'"skew": "paper"' in file.read():
            raise InputError(
                f'{folder}/{name}: these pictures were exported with skew = "paper", so their masks give each '
                "angle away to a model. Export them again with the default."
            )


def _with_release_ids(own: list[PhotoLabel], release: Release, folder: str) -> list[PhotoLabel]:
    """Within one folder, vehicle 3 of the `labels.csv` is identity 3 of the release."""
    published = {vehicle for vehicle, _ in release.parts}
    ids = {given: vehicle_id(given, folder) for given in {label.vehicle for label in own} if given}
    return [
        replace(label, vehicle=ids[label.vehicle]) if label.vehicle and ids[label.vehicle] in published else label
        for label in own
    ]


def _combined(
    own: list[PhotoLabel], published: list[PhotoLabel], pictures: dict[str, str], problems: list[str]
) -> list[PhotoLabel]:
    """A picture that both label counts once if they agree, and not at all if they do not."""
    by_picture = defaultdict(list)
    for label in published:
        by_picture[pictures[label.image]].append(label)
    added, disputed = [], set()
    for label in own:
        if not (others := by_picture.get(pictures[label.image])):
            added.append(label)
        elif not any(_repeats(label, other) for other in others):
            disputed.add(pictures[label.image])
            problems.append(str(dispute(label, others[0])))
    return [*added, *(label for label in published if pictures[label.image] not in disputed)]


def _repeats(label: PhotoLabel, published: PhotoLabel) -> bool:
    is_same_vehicle = label.vehicle in (None, published.vehicle)
    return is_same_vehicle and label.angle == published.angle and label.box in (None, published.box)


def _nothing_to_read(folder: str) -> str:
    return (
        f"{folder}: it has no {LABELS}. Add one with the headers image, angle, or give the files of a CFV release "
        "the names of their parts, such as train.csv, test.zip or train-0.parquet."
    )
