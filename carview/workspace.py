"""A workspace: its settings, its store, and its inputs as they were when first listed."""

import os
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from upath import UPath

from carview.drone.files import FlightFiles
from carview.errors import CarviewError
from carview.privacy.decisions import Reviews
from carview.settings import FILE_NAME, Settings, commented_defaults, load_settings
from carview.storage.inputs import InputFile, list_files
from carview.storage.places import locate, write_whole
from carview.storage.store import Store
from carview.storage.weights import Weights, resolve_weights
from carview.walkaround.label_tables import LabelTables

INPUT_PARTS = ("walkarounds", "photos", "evaluation", "flights", "detectors")
_LAST_INPUTS = "last-inputs.txt"


@dataclass(frozen=True)
class Workspace:
    home: Path
    settings: Settings
    inputs: UPath
    store: Store

    @classmethod
    def open(cls, home: Path | str | None = None, inputs: str | None = None) -> Self:
        """Read the workspace at `home`, by default `CARVIEW_HOME` or ./carview-home. It need not exist yet."""
        home = Path(home or os.environ.get("CARVIEW_HOME") or "carview-home").expanduser().resolve()
        settings = load_settings(home)

        def place(setting: str, value: str) -> UPath:
            # A path typed in a shell is relative to the shell, and one in the file to the file.
            return locate(value, Path.cwd() if os.environ.get(f"CARVIEW_{setting}") else home)

        last = (home / _LAST_INPUTS).read_text("utf-8").strip() if (home / _LAST_INPUTS).exists() else "inputs"
        inputs_place = locate(inputs, Path.cwd()) if inputs else place("INPUTS", settings.inputs or last)
        return cls(home, settings, inputs_place, Store(place("STORAGE", settings.storage)))

    @property
    def exists(self) -> bool:
        return (self.home / FILE_NAME).exists()

    @property
    def written_places(self) -> list[Path]:
        """The folders on this machine that a run writes to."""
        return [place for place in (self.home, self.store.root, Path(tempfile.gettempdir())) if isinstance(place, Path)]

    def create(self) -> None:
        """Add whatever a workspace lacks, and change nothing that it has."""
        for part in INPUT_PARTS:
            (self.home / "inputs" / part).mkdir(parents=True, exist_ok=True)
        if not self.exists:
            write_whole(self.home / FILE_NAME, commented_defaults().encode())
        if isinstance(self.store.root, Path) and not (self.store.root.exists() and any(self.store.root.iterdir())):
            # The store holds unmasked pictures, so git and other accounts on the machine are kept out.
            self.store.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_whole(self.store.root / ".gitignore", b"*\n")

    def remember_inputs(self) -> None:
        """Have later commands use these inputs unless they are told otherwise."""
        # Relative if they lie inside the workspace, so that they move with it.
        inputs = str(self.inputs).removeprefix(f"{self.home}{os.sep}")
        write_whole(self.home / _LAST_INPUTS, f"{inputs}\n".encode())

    def planning(self) -> Self:
        """This workspace with a store that builds nothing, and the same listing."""
        planned = replace(self, store=replace(self.store, planning=True))
        vars(planned).update(
            {name: getattr(self, name) for name in ("files", "label_tables", "flight_files", "reviews")}
        )
        return planned

    @cached_property
    def files(self) -> dict[str, dict[str, InputFile]]:
        """The input files of each part, by their names within it."""
        if self.inputs != UPath(self.home / "inputs") and not self.inputs.is_dir():
            raise CarviewError(f"{self.inputs}: there is no such folder of inputs. Mount it, or correct --inputs.")
        return {part: list_files(self.inputs / part) for part in INPUT_PARTS}

    @cached_property
    def label_tables(self) -> LabelTables:
        return LabelTables(self.files["walkarounds"])

    @cached_property
    def flight_files(self) -> FlightFiles:
        return FlightFiles(self.files["flights"], self.settings.flights)

    @cached_property
    def reviews(self) -> Reviews:
        return Reviews(self.store)

    def weights(self, setting: str, value: str) -> Weights:
        return resolve_weights(self.store, self.home, setting, value)
