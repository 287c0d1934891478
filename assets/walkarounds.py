"""One partition for each video, from the file to a screened picture for each degree."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg
import polars as pl

from assets.reporting import explained, materialized, picture, table
from carview.detection.detectors import Detectors
from carview.media.charts import angle_curve, angle_histogram, capture_curves, ground_plan
from carview.privacy.contact_sheet import contact_sheet
from carview.privacy.spans import find_spans
from carview.walkaround.capture import WIDEST_GAP_DEGREES
from carview.walkaround.steps import Walkaround
from carview.workspace import Workspace

videos = dg.DynamicPartitionsDefinition(name="videos")


def _video_asset(**options: Any) -> Callable[[Callable[..., dg.MaterializeResult]], dg.AssetsDefinition]:
    resources = {"workspace", "detectors"}
    return lambda compute: dg.asset(
        compute, group_name="walkarounds", partitions_def=videos, required_resource_keys=resources, **options
    )


def _video_check(name: str, asset: str, description: str) -> dg.AssetCheckSpec:
    # Without partitions, which are a preview feature, the last video's result would stand for all of them.
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        return dg.AssetCheckSpec(name, asset=asset, description=description, partitions_def=videos)


@contextmanager
def _video(context: dg.AssetExecutionContext) -> Iterator[Walkaround]:
    workspace: Workspace = context.resources.workspace
    detectors: Detectors = context.resources.detectors
    video = Walkaround(workspace, detectors, context.partition_key)
    with explained(), video.attempt():
        yield video


@_video_asset(kinds={"file"})
def raw_video(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """A walk-around video in the inputs, known by the hash of its content."""
    with _video(context) as video:
        return materialized(video.raw_video, file=dg.MetadataValue.path(str(video.file.path)))


@_video_asset(deps=[raw_video], kinds={"pyav"})
def frames(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The time and sharpness of every frame that decodes."""
    with _video(context) as video:
        return materialized(video.frames)


@_video_asset(deps=[frames], kinds={"pytorch"})
def detections(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The main vehicle on a sample of the frames, and every plate, face and head, tracked through all of them."""
    with _video(context) as video:
        return materialized(video.detections)


@_video_asset(deps=[frames], kinds={"colmap"})
def camera_path(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """How far round the camera has gone in each frame, by structure from motion."""
    with _video(context) as video:
        version = video.camera_path
        return materialized(version, plan=picture(ground_plan(version.table())) if version.summary["pieces"] else None)


@_video_asset(
    deps=[camera_path],
    kinds={"csv"},
    check_specs=[
        _video_check("anchored", "key_angles", "A key or a champion says where the front is."),
        _video_check("keys_fit_path", "key_angles", "The camera's path contradicts no key."),
    ],
)
def key_angles(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The anchors on the path: the video's rows of key_angles.csv, or else the front that a champion found."""
    with _video(context) as video:
        version = video.key_angles
        faults = {"anchored": version.summary["waiting"], "keys_fit_path": " ".join(version.summary["notices"])}
        checks = [
            dg.AssetCheckResult(
                check_name=name,
                passed=not fault,
                severity=dg.AssetCheckSeverity.WARN,
                metadata={"video": video.name, "fault": fault or "None."},
            )
            for name, fault in faults.items()
        ]
        keys = version.table().select("frame", pl.col("time").round(2), "angle")
        return materialized(version, *checks, key_frames=table(keys.to_dicts()))


@_video_asset(deps=[key_angles, camera_path], kinds={"polars"})
def frame_angles(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """An angle for every frame of the orbit, with its uncertainty and what made it."""
    with _video(context) as video:
        version = video.frame_angles
        curve = angle_curve(version.table(), video.key_angles.table())
        return materialized(version, curve=picture(curve), notices=" ".join(version.summary["notices"]) or None)


@_video_asset(deps=[frame_angles, detections], kinds={"polars"})
def capture_report(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """Coverage, pace, blur and framing by degree, with advice on what to film again."""
    with _video(context) as video:
        version = video.capture_report
        advice = table([{"advice": line} for line in version.summary["advice"]])
        return materialized(version, advice=advice, by_degree=picture(capture_curves(version.table())))


@_video_asset(
    deps=[frame_angles],
    kinds={"polars"},
    check_specs=[
        _video_check(
            "degree_coverage", "balanced_frames", f"No more than {WIDEST_GAP_DEGREES} degrees in a row are empty."
        )
    ],
)
def balanced_frames(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The sharpest frame within half a degree of each whole degree."""
    with _video(context) as video:
        version = video.balanced_frames
        check = dg.AssetCheckResult(
            passed=version.summary["widest_gap"] <= WIDEST_GAP_DEGREES,
            severity=dg.AssetCheckSeverity.WARN,
            metadata={"video": video.name, **version.summary},
        )
        coverage = angle_histogram({"kept": version.table()["degree"]})
        return materialized(version, check, coverage=picture(coverage))


@_video_asset(deps=[balanced_frames, detections], kinds={"pytorch"})
def anonymized_frames(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The kept frames with their masks, checked and reviewed. A video that gets here is ready for the catalog."""
    with _video(context) as video:
        version = video.finish()
        return materialized(version, contact_sheet=picture(contact_sheet(video.workspace.store, version.table())))


@_video_asset(
    deps=[anonymized_frames],
    kinds={"polars"},
    check_specs=[_video_check("nothing_held", "flagged_frames", "No frame is flagged.")],
)
def flagged_frames(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """Frames held from every export and preview, in spans that `carview review` settles."""
    with _video(context) as video:
        version = video.anonymized_frames
        pictures, held = version.table(), version.summary["held"]
        check = dg.AssetCheckResult(
            passed=not held, severity=dg.AssetCheckSeverity.WARN, metadata={"video": video.name, "held": held}
        )
        flags = pictures.group_by(pl.col("flag").fill_null("released"), maintain_order=True).agg("degree")
        spans = [span.describe() for span in find_spans(pictures.with_columns(name=pl.lit(video.name)))]
        by_degree = picture(angle_histogram(dict(flags.sort("flag").iter_rows())))
        return materialized(version, check, spans=table(spans), flags=by_degree)
