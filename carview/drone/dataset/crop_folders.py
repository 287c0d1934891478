"""Ready-made crops: the pictures in those folders of `flights/` that are named after a state."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from carview.dataset.given_split import split_named_in
from carview.dataset.source import Source
from carview.dataset.stored_photos import store_photos
from carview.drone import STATES, state_named
from carview.storage.inputs import hash_files
from carview.storage.places import fingerprint
from carview.storage.store import Output, Version
from carview.workspace import Workspace

_CROPS = pl.Schema({**dict.fromkeys(("image", "picture", "state", "given_split"), pl.String), "likeness": pl.Binary})


@dataclass(frozen=True)
class CropFolders(Source):
    """All of them are one source."""

    kind = "crops"

    @classmethod
    def names(cls, workspace: Workspace) -> list[str]:
        return ["ready-made"] if workspace.flight_files.crops else []

    def labelling_steps(self) -> list[Version]:
        return [self.imported_crops]

    def details(self) -> dict[str, Any]:
        return {"problems": self._hashed[1] + self.imported_crops.summary["problems"]}

    @cached_property
    def _hashed(self) -> tuple[dict[str, str], list[str]]:
        problems: list[str] = []
        files = list(self.workspace.flight_files.crops.values())
        return hash_files(self.workspace.store, self.kind, files, problems), problems

    @cached_property
    def imported_crops(self) -> Version:
        store, files, (contents, _) = self.workspace.store, self.workspace.flight_files.crops, self._hashed

        def build() -> Output:
            by_content = {content: files[name] for name, content in contents.items()}
            decoded, problems = store_photos(store, by_content, "flights", "Reading crops")
            rows = [
                (name, each, state_named(PurePosixPath(name).parent.name), split_named_in(name), row["likeness"])
                for name, each in contents.items()
                if (row := decoded.get(each))
            ]
            crops = pl.DataFrame(rows, _CROPS, orient="row")
            is_disputed = pl.col("state").n_unique().over("picture") > 1
            for _, copies in crops.filter(is_disputed).group_by("picture", maintain_order=True):
                names = " and ".join(f"flights/{name}" for name in copies.unique("state", keep="first")["image"].sort())
                problems.append(f"{names} are one picture with different states, so it is left out. Remove one.")
            crops = crops.filter(~is_disputed)
            counts = {state: crops.filter(state=state).height for state in STATES}
            return Output({"imported_crops": crops}, {"pictures": crops.height, **counts, "problems": problems})

        return store.step("imported_crops", 1, {"files": fingerprint(contents)}, {}, build)
