"""Everything derived from the inputs: versions of steps, pictures by content, and small records."""

import io
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from upath import UPath

from carview.errors import CarviewError
from carview.storage.places import content_hash, fingerprint, read_whole, write_whole

FORMAT_VERSION = 1


class NotBuiltError(Exception):
    """A store that only plans has met work that is still to do."""

    def __init__(self, step: str) -> None:
        super().__init__(step)
        self.step = step


@dataclass(frozen=True)
class Output:
    """What a step makes: tables and other files by name, and figures for people to read."""

    files: Mapping[str, pl.DataFrame | bytes]
    summary: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Version:
    """A finished output of a step, which never changes."""

    step: str
    fingerprint: str
    folder: UPath
    manifest: dict[str, Any]

    @property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = self.manifest["summary"]
        return summary

    @property
    def content(self) -> str:
        """What later steps fingerprint, so that a step which gives the same output again ends the rework."""
        return fingerprint(self.manifest["outputs"])

    def read(self, name: str) -> bytes:
        remedy = f"Restore it, or delete {self.folder} and run `carview run`."
        return _read_checked(self.folder / name, self.manifest["outputs"][name], remedy)

    def table(self, name: str | None = None) -> pl.DataFrame:
        return pl.read_parquet(self.read(f"{name or self.step}.parquet"))


@dataclass(frozen=True)
class Store:
    root: UPath
    planning: bool = False
    """Raise `NotBuiltError` in place of doing any work, so that a dry run walks the same code as a real one."""

    def step(
        self,
        name: str,
        revision: int,
        inputs: Mapping[str, Version | str],
        settings: Mapping[str, Any],
        build: Callable[[], Output],
    ) -> Version:
        """The version of step `name` for these inputs, built only if no run has finished it before.

        An input is an earlier version or a content hash. Raise `revision` whenever `build` would give other output.
        """
        contents = {role: given if isinstance(given, str) else given.content for role, given in inputs.items()}
        key = fingerprint(name, revision, contents, settings)
        if finished := self.find(name, key):
            return finished
        if self.planning:
            raise NotBuiltError(name)

        output, hashes = build(), {}
        folder = self.root / "steps" / name / key
        for file_name, value in output.files.items():
            if isinstance(value, pl.DataFrame):
                file_name, value = f"{file_name}.parquet", parquet_bytes(value)
            write_whole(folder / file_name, value)
            hashes[file_name] = content_hash(value)
        manifest = {
            "revision": revision,
            "inputs": {
                role: given if isinstance(given, str) else f"{given.step}/{given.fingerprint}"
                for role, given in inputs.items()
            },
            "settings": settings,
            "outputs": hashes,
            "summary": output.summary,
        }
        self.write_record(f"steps/{name}/{key}/manifest", manifest)
        return Version(name, key, folder, manifest)

    def version(self, step: str, key: str) -> Version:
        if finished := self.find(step, key):
            return finished
        raise CarviewError(f"{self.root / 'steps' / step / key} is missing. Run `carview run` to build it again.")

    def find(self, step: str, key: str) -> Version | None:
        manifest = self.read_record(f"steps/{step}/{key}/manifest")
        return Version(step, key, self.root / "steps" / step / key, manifest) if manifest else None

    def current(self, step: str) -> Version | None:
        """The version that was last made current, for commands that must work without the inputs."""
        record = self.read_record(f"state/{step}")
        return self.find(step, record["fingerprint"]) if record else None

    def require_current(self, step: str) -> Version:
        if version := self.current(step):
            return version
        raise CarviewError(f"{self.root} holds no {step} yet. Run `carview run`, or check CARVIEW_HOME.")

    def input_of(self, version: Version, role: str) -> Version:
        return self.version(*version.manifest["inputs"][role].split("/"))

    def make_current(self, version: Version) -> Version:
        self.update_record(f"state/{version.step}", {"fingerprint": version.fingerprint}, step=version.step)
        return version

    def retire(self, step: str) -> None:
        """Have no current version of `step`. Its versions stay."""
        self.update_record(f"state/{step}", {"fingerprint": "none"}, step=step)

    def read_record(self, name: str) -> dict[str, Any] | None:
        path = self.root / f"{name}.json"
        try:
            record: dict[str, Any] = json.loads(read_whole(path))
        except FileNotFoundError:
            return None
        except ValueError as error:
            raise CarviewError(f"{path} is damaged. Restore it, or delete it and run `carview run`.") from error
        if record.pop("format") > FORMAT_VERSION:
            raise CarviewError(f"{path} was written by a newer carview. Upgrade carview to open this workspace.")
        return record

    def write_record(self, name: str, record: Mapping[str, Any]) -> None:
        write_whole(self.root / f"{name}.json", json.dumps({"format": FORMAT_VERSION, **record}, indent=1).encode())

    def update_record(self, name: str, record: Mapping[str, Any], *, step: str) -> None:
        """Write the record if it differs, which counts as work for `step`."""
        if self.read_record(name) != record:
            if self.planning:
                raise NotBuiltError(step)
            self.write_record(name, record)

    def add_picture(self, data: bytes) -> str:
        """Keep an unmasked picture under its content hash, so that all versions that hold it share one file."""
        picture = content_hash(data)
        if not (path := self._picture_path(picture)).exists():
            write_whole(path, data)
        return picture

    def read_picture(self, picture: str) -> bytes:
        """Unmasked pixels. Whatever leaves the workspace comes from `carview.privacy.gate` instead."""
        folders = f"{self.root / 'steps'} and {self.root / 'caches' / 'photos'}"
        remedy = f"Restore it, or delete it with {folders} and run `carview run`."
        return _read_checked(self._picture_path(picture), picture, remedy)

    def _picture_path(self, picture: str) -> UPath:
        return self.root / "pictures" / picture[:2] / picture


def parquet_bytes(table: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    # The layout of chunks depends on the number of cores, and would reach the file's hash.
    table.rechunk().write_parquet(buffer)
    return buffer.getvalue()


def _read_checked(path: UPath, expected_hash: str, remedy: str) -> bytes:
    try:
        data = read_whole(path)
    except FileNotFoundError as error:
        raise CarviewError(f"{path} is missing. {remedy}") from error
    if content_hash(data) != expected_hash:
        raise CarviewError(f"{path} has changed since it was written. {remedy}")
    return data
