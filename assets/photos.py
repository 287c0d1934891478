"""Labelled photo sets. Each asset stands for all the sets, and one that fails does not stop the others."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import dagster as dg
import polars as pl

from assets.reporting import combined_version, explained, picture, table
from carview.dataset.photo_sets import EvaluationSet, LabelledPhotos, PhotoSet
from carview.detection.detectors import Detectors
from carview.errors import SetupError
from carview.media.charts import angle_histogram
from carview.privacy.contact_sheet import contact_sheet
from carview.storage.store import Version
from carview.workspace import Workspace

Photos = TypeVar("Photos", bound=LabelledPhotos)


def _each(sets: Sequence[Photos], step: Callable[[Photos], Version]) -> tuple[dict[str, Version], list[str]]:
    versions, problems = {}, []
    with explained():
        for photos in sets:
            try:
                with photos.attempt():
                    versions[photos.name] = step(photos)
                problems += photos.photos.summary["problems"]
            except SetupError:
                raise
            except Exception:
                dg.get_dagster_logger().exception("A photo set failed.")
                problems += photos.errors()
    return versions, problems


def _result(versions: dict[str, Version], check: dg.AssetCheckResult, **metadata: Any) -> dg.MaterializeResult:
    pictures = sum(version.summary["pictures"] for version in versions.values())
    counts = [
        {"set": name, **{key: value for key, value in version.summary.items() if isinstance(value, int)}}
        for name, version in versions.items()
    ]
    return dg.MaterializeResult(
        data_version=dg.DataVersion(combined_version(versions)),
        metadata={"pictures": pictures, "sets": table(counts), **metadata},
        check_results=[check],
    )


def _read(versions: dict[str, Version], problems: list[str]) -> dg.MaterializeResult:
    listed = table([{"problem": problem} for problem in problems[:50]])
    check = dg.AssetCheckResult(passed=not problems, metadata={"problems": len(problems), "first_problems": listed})
    if not versions:
        return _result(versions, check)
    angles = pl.concat(version.table()["angle"] for version in versions.values())
    return _result(versions, check, angles=picture(angle_histogram({"photos": angles})))


def _usable(asset: str) -> list[dg.AssetCheckSpec]:
    return [dg.AssetCheckSpec("all_usable", asset=asset, description="Every label is valid and every photo decodes.")]


@dg.asset(group_name="photos", kinds={"csv", "polars"}, check_specs=_usable("photo_sets"))
def photo_sets(workspace: dg.ResourceParam[Workspace], detectors: dg.ResourceParam[Detectors]) -> dg.MaterializeResult:
    """The labelled photos of each folder in photos/, which join the videos in the dataset."""
    return _read(*_each(PhotoSet.all(workspace, detectors), lambda photos: photos.photos))


@dg.asset(
    group_name="photos",
    deps=[photo_sets],
    kinds={"pytorch"},
    check_specs=[dg.AssetCheckSpec("nothing_held", asset="anonymized_photos", description="No photo is flagged.")],
)
def anonymized_photos(
    workspace: dg.ResourceParam[Workspace], detectors: dg.ResourceParam[Detectors]
) -> dg.MaterializeResult:
    """The photo sets with a mask for every plate and face found, and a flag on each photo that is held."""
    versions, _ = _each(PhotoSet.all(workspace, detectors), PhotoSet.finish)
    held = sum(version.summary["held"] for version in versions.values())
    check = dg.AssetCheckResult(passed=not held, severity=dg.AssetCheckSeverity.WARN, metadata={"held": held})
    if not versions:
        return _result(versions, check)
    sheet = contact_sheet(workspace.store, pl.concat(version.table() for version in versions.values()))
    return _result(versions, check, held=held, contact_sheet=picture(sheet))


@dg.asset(group_name="photos", kinds={"csv", "polars"}, check_specs=_usable("evaluation_sets"))
def evaluation_sets(
    workspace: dg.ResourceParam[Workspace], detectors: dg.ResourceParam[Detectors]
) -> dg.MaterializeResult:
    """The labelled photos of each folder in evaluation/, which score models and never train them."""
    return _read(*_each(EvaluationSet.all(workspace, detectors), EvaluationSet.finish))
