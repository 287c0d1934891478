"""Pictures whose masks a reviewer has corrected, as labels for the plate detector."""

from collections import defaultdict
from typing import Any, NamedTuple

from carview.dataset.stored_photos import decoded_row
from carview.dataset.yolo_labels import Label
from carview.detection.boxes import Detection
from carview.detection.class_names import meaning
from carview.media.photo import decode_photo
from carview.privacy.decisions import Decision
from carview.storage.store import Store
from carview.workspace import Workspace

CORRECTED_DETECTOR = "plate"
_SAME_THING = 0.3


class Correction(NamedTuple):
    image: str
    """A name in YOLO's layout, with a subfolder for each video, so that its frames stay in one split."""
    picture: str
    boxes: list[Detection]

    def row(self, store: Store, classes: list[str]) -> dict[str, Any]:
        """As a row of a detector's dataset with these classes."""
        picture, meanings = decode_photo(store.read_picture(self.picture), self.picture), list(map(meaning, classes))
        width, height = picture.size
        labels = [
            Label(meanings.index(label), x / width, y / height, box.width / width, box.height / height)._asdict()
            for label, _, box in self.boxes
            for x, y in [box.centre]
        ]
        return {"image": self.image, **decoded_row(self.picture, picture), "boxes": labels}


def corrections(workspace: Workspace) -> list[Correction]:
    """From the decisions alone, so that a new detector's masks never change what it was trained on."""
    if not workspace.settings.detector_training.use_reviews:
        return []
    decisions, by_picture = workspace.reviews.standing(*workspace.reviews.ids), defaultdict(list)
    drops = [each for each in decisions if each.action == "drop"]
    for each in decisions:
        if each.picture and not any(one.content == each.content and one.covers(each.stretches[0][0]) for one in drops):
            by_picture[each.picture].append(each)
    return [
        Correction(f"images/review-{own[0].content[:16]}/{picture[:16]}", picture, _boxes(own))
        for picture, own in sorted(by_picture.items())
    ]


def _boxes(decisions: list[Decision]) -> list[Detection]:
    drawn = [each.drawn for each in decisions if each.drawn]
    overruled = [each.replaces for each in decisions if each.replaces] + [each.box for each in drawn]
    detected = decisions[0].detected
    return drawn + [each for each in detected if all(each.box.overlap(box) < _SAME_THING for box in overruled)]
