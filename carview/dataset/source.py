"""What videos and photo sets share: a last good version, which outlives a failed attempt."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import polars as pl

from carview.detection.detectors import Detectors, RendersOnlyError
from carview.errors import CarviewError, InputError, SetupError, explain
from carview.storage.inputs import InputFile, hash_files
from carview.storage.places import fingerprint
from carview.storage.store import Output, Version
from carview.workspace import Workspace


@dataclass(frozen=True)
class Source(ABC):
    """Each step of a source is a property that builds itself, and the steps before it, unless they are stored."""

    kind: ClassVar[str]
    """The folder of the inputs that holds such sources."""
    workspace: Workspace
    detectors: Detectors
    name: str

    @classmethod
    def all(cls, workspace: Workspace, detectors: Detectors) -> list[Self]:
        return [cls(workspace, detectors, name) for name in cls.names(workspace)]

    @classmethod
    @abstractmethod
    def names(cls, workspace: Workspace) -> list[str]:
        """The sources of this kind that are in the inputs."""

    @abstractmethod
    def labelling_steps(self) -> list[Version]:
        """The steps that need no detector."""

    def steps(self) -> list[Version]:
        """Every step, ending with the one whose table lists the source's pictures."""
        return self.labelling_steps()

    def details(self) -> dict[str, Any]:
        """What the catalog keeps of the source beside its steps."""
        return {}

    def remarks(self) -> dict[str, Any]:
        """What a person should know of the last good version, beside its counts."""
        return {}

    def finish(self) -> Version:
        """Build what is missing and make it the version that the catalog takes."""
        with self.attempt():
            details = self.details()
            steps = self.steps()
        finished = {**details, "steps": {step.step: step.fingerprint for step in steps}, "summary": steps[-1].summary}
        state = {"name": self.name, "finished": finished, "error": None}
        self.workspace.store.update_record(self._state_name, state, step="catalog")
        return steps[-1]

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Keep the cause of a failure inside the block for `carview status`."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, SetupError) and not self.workspace.store.planning:
                message = str(error) if isinstance(error, CarviewError) else f"{self.name}: {explain(error)}"
                if isinstance(error, RendersOnlyError):
                    message = f"{self.name}: {message}"
                self.workspace.store.write_record(self._state_name, {**self.state(), "error": message})
            raise

    def state(self) -> dict[str, Any]:
        """`finished` is the last good version, and `error` the cause if an attempt has failed since."""
        never_run = {"name": self.name, "finished": None, "error": None}
        return self.workspace.store.read_record(self._state_name) or never_run

    def errors(self) -> list[str]:
        """Why the last attempt failed, or else what the last good version had to leave out."""
        state = self.state()
        return [state["error"]] if state["error"] else (state["finished"] or {}).get("problems", [])

    def last_good(self) -> Version | None:
        finished = self.state()["finished"]
        return self.workspace.store.version(*list(finished["steps"].items())[-1]) if finished else None

    @property
    def _state_name(self) -> str:
        return f"state/{self.kind}/{fingerprint(self.name)}"


@dataclass(frozen=True)
class VideoSource(Source):
    """A source that is one video."""

    @property
    def file(self) -> InputFile:
        if (file := self.workspace.files[self.kind].get(self.name)) is None:
            raise InputError(f"{self.name}: it is no longer in {self.workspace.inputs / self.kind}. Put it back.")
        return file

    @cached_property
    def content(self) -> str:
        return hash_files(self.workspace.store, f"{self.kind}/{self.name}", [self.file])[self.name]

    def identity(self, step: str) -> Version:
        def build() -> Output:
            identity = {"sha256": self.content, "bytes": self.file.path.stat().st_size}
            return Output({step: pl.DataFrame([identity])}, identity)

        return self.workspace.store.step(step, 1, {"video": self.content}, {}, build)


@dataclass(frozen=True)
class FolderSource(Source):
    """A source that is one folder of files."""

    @classmethod
    def names(cls, workspace: Workspace) -> list[str]:
        return sorted({name.partition("/")[0] for name in workspace.files[cls.kind] if "/" in name})

    @property
    def folder(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def files(self) -> dict[str, InputFile]:
        """By their names within the folder."""
        listed = self.workspace.files[self.kind].items()
        return {name.partition("/")[2]: file for name, file in listed if name.startswith(f"{self.name}/")}
