"""How assets tell the UI what happened."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import dagster as dg

from carview.errors import CarviewError, SetupError
from carview.storage.places import fingerprint
from carview.storage.store import Version
from carview.training.device import explaining_full_gpu

STOPS_THE_RUN = "stops_the_run"


def materialized(version: Version, /, *checks: dg.AssetCheckResult, **metadata: Any) -> dg.MaterializeResult:
    """The step's fingerprint as the data version, with its summary and any further `metadata`."""
    plain = {name: value for name, value in version.summary.items() if not isinstance(value, dict | list)}
    shown = {name: value for name, value in {**plain, **metadata}.items() if value is not None}
    folder = dg.MetadataValue.path(str(version.folder))
    data_version = dg.DataVersion(version.fingerprint)
    return dg.MaterializeResult(data_version=data_version, metadata={**shown, "folder": folder}, check_results=checks)


def combined_version(versions: Mapping[str, Version]) -> str:
    """The data version of an asset that stands for several sets."""
    return fingerprint({name: version.fingerprint for name, version in versions.items()})


def picture(data: bytes | None) -> dg.MetadataValue[Any]:
    if data is None:
        return dg.MetadataValue.text("Nothing to show: every picture is held.")
    kind = "png" if data.startswith(b"\x89PNG") else "jpeg"
    return dg.MetadataValue.md(f"![](data:image/{kind};base64,{base64.b64encode(data).decode()})")


def table(rows: Sequence[Mapping[str, Any]]) -> dg.MetadataValue[Any]:
    """Names go in tables and text, never in Markdown, which would act on what they hold."""
    if not rows:
        return dg.MetadataValue.text("None.")
    return dg.MetadataValue.table([dg.TableRecord(dict(row)) for row in rows])


@contextmanager
def explained() -> Iterator[None]:
    """Fail the step with the user's message at the top of the log, in place of a wrapped traceback."""
    try:
        with explaining_full_gpu():
            yield
    except CarviewError as error:
        metadata = {STOPS_THE_RUN: isinstance(error, SetupError)}
        raise dg.Failure(str(error), metadata, allow_retries=False) from None
