"""What people have decided about pictures. Each decision is one file that never changes."""

import getpass
import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, Field

from carview.detection.boxes import Box, Detection
from carview.storage.store import Store

# A photo is taken for a video with this one timestamp.
PHOTO_TIMESTAMP = 0


class Decision(BaseModel, frozen=True):
    action: Literal["clear", "drop", "mask", "undo"]
    content: str
    """The hash of the video or photo."""
    name: str
    """What it was called at the time, for people."""
    stretches: list[tuple[int, int]] = []
    """The first and last timestamp of each run of frames."""
    flag: str | None = None
    """The one that is cleared."""
    drawn: Detection | None = None
    replaces: Box | None = None
    """The `found` box of the mask that goes."""
    picture: str | None = None
    """For a mask: the stored picture, and in `detected` what else the detector had found in it, to train on."""
    detected: list[Detection] = []
    undoes: str | None = None
    who: str = Field(default_factory=getpass.getuser)
    when: datetime = Field(default_factory=lambda: datetime.now(UTC))
    id: str = Field(default_factory=lambda: uuid.uuid4().hex[:12])

    def covers(self, timestamp: int) -> bool:
        return any(first <= timestamp <= last for first, last in self.stretches)


@dataclass(frozen=True)
class Reviews:
    """A store's decisions, as they were when first listed."""

    store: Store

    @cached_property
    def ids(self) -> dict[str, list[str]]:
        """Of the files for each content. Files are only added, so their number tells whether anything is new."""
        folder, ids = self.store.root / "reviews", defaultdict(list)
        for path in sorted(folder.fs.find(folder.path)):
            *_, content, name = path.split("/")
            if name.endswith(".json") and not name.startswith("."):
                ids[content].append(name.removesuffix(".json"))
        return dict(ids)

    def ids_of(self, contents: Iterable[str]) -> list[str]:
        return [each for content in sorted(set(contents)) for each in self.ids.get(content, [])]

    def standing(self, *contents: str) -> list[Decision]:
        """The decisions on these that have not been undone, the oldest first."""
        names = (f"reviews/{content}/{each}" for content in contents for each in self.ids.get(content, []))
        decisions = [Decision.model_validate(self.store.read_record(name)) for name in names]
        undone = {decision.undoes for decision in decisions}
        standing = (each for each in decisions if each.action != "undo" and each.id not in undone)
        return sorted(standing, key=lambda each: (each.when, each.id))

    def add(self, decision: Decision) -> Decision:
        self.store.write_record(f"reviews/{decision.content}/{decision.id}", decision.model_dump(mode="json"))
        vars(self).pop("ids", None)
        return decision
