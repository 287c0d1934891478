"""One flight, from its file to a folder of results."""

from pathlib import Path
from typing import Any

from upath import UPath

from carview.dataset.export import refuse_used_folder
from carview.detection.detectors import Detectors
from carview.drone.analysis import analyse_flight
from carview.drone.outputs import annotated as annotated_video
from carview.drone.outputs import tables
from carview.drone.outputs import yolo as yolo_labels
from carview.errors import CarviewError
from carview.privacy.flags import REASONS
from carview.privacy.search import masking_notices


def write_flight(
    detectors: Detectors,
    video: Path,
    out: Path,
    detections: Path | None = None,
    corrections: Path | None = None,
    metres_per_pixel: float | None = None,
    *,
    annotated: bool = False,
    yolo: bool = False,
) -> tuple[str, list[str]]:
    """What was found and written, and notices. The files of an earlier call are replaced."""
    names = [*tables.FILES, *[annotated_video.FILE] * annotated, *[yolo_labels.FOLDER] * yolo]
    _refuse_to_overwrite(out, names, [path for path in (video, detections, corrections) if path])
    # Loaded first, so that a model that cannot be had costs no wait.
    notices = masking_notices(detectors) if annotated or yolo else []
    found = analyse_flight(detectors, video, detections, corrections, metres_per_pixel)
    tables.write_tables(found, out)
    notices += [f"{video.name}: {line}" for line in found.summary["notices"]]
    if annotated:
        for run in annotated_video.write_annotated(detectors, video, found.states, out).blanked:
            frames = f"{run.first_frame:,}–{run.last_frame:,}"
            notices.append(f"{annotated_video.FILE} is blank in frames {frames}: {REASONS[run.flag]}.")
    if yolo and (held := yolo_labels.write_yolo(detectors, video, found, out)):
        notices.append(f"{held:,} frames are left out of {yolo_labels.FOLDER}/, since a plate or face may still show.")
    return f"{_describe(found.summary)}\nWrote {', '.join(names)} to {out}", notices


def _refuse_to_overwrite(out: Path, names: list[str], inputs: list[Path]) -> None:
    if out.exists() and not out.is_dir():
        raise CarviewError(f"{out} is a file. Name a folder with --out.")
    for path in inputs:
        if any(path.resolve() == (out / name).resolve() for name in names):
            raise CarviewError(f"{path} is an input, and would be replaced. Name another folder with --out.")
    if yolo_labels.FOLDER in names:
        refuse_used_folder(UPath(out / yolo_labels.FOLDER))


def _describe(summary: dict[str, Any]) -> str:
    counts = ", ".join(
        f"{key.replace('_', ' ')} {summary[key]:,}" for key in ("vehicles", "lanes", "lane_changes", "stops")
    )
    text = f"In {summary['frames']:,} frames: {counts}."
    if summary["vehicles"] and summary["metres_per_pixel"]:
        text += f" {summary['unlabelled_share']:.0%} of the rows are unlabelled."
        text += f"\nA pixel is {summary['metres_per_pixel']:.3f} m. "
        text += f"The camera looks {abs(summary['tilt']):.0f}° off straight down."
    return text
