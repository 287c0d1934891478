"""Label error from the camera's path, with eight keys, one or none, beside linear interpolation's.

    python -m benchmarks.angles DATA SCRATCH HOME [hand-held] [renders] [scans] [refusals]

HOME is a workspace whose champion has trained on no walk-around video. Rendered videos are kept in SCRATCH.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.walks import SEEDS, Walk, hand_held, rendered
from carview.angles import signed_difference
from carview.errors import InputError
from carview.media.video import index_frames, is_video
from carview.orientation.versions import require_champion
from carview.storage.tables import Row
from carview.training.registry import Registry
from carview.walkaround.anchors import Anchors, anchor_keys
from carview.walkaround.front import anchors_of, ask_champion
from carview.walkaround.keys import Key
from carview.walkaround.labels import label_frames
from carview.walkaround.one_video import label_video
from carview.walkaround.path.table import CameraPath
from carview.walkaround.path.trace import find_path
from carview.workspace import Workspace


def errors_of(walk: Walk, registry: Registry | None, *, with_keys: bool = True) -> pl.DataFrame:
    """For each way of labelling and each frame with a true angle: the `error`, which is null without a label."""
    name = walk.video.name
    with walk.video.open("rb") as stream:
        frames = index_frames(stream, name)
    with walk.video.open("rb") as stream:
        path = find_path(stream, name, frames)
    ways: dict[str, tuple[CameraPath, Anchors]] = {}
    if with_keys:
        keys = [Key(Row(name, 0, {}), frame, frames["time"][frame], angle) for frame, angle in walk.keys().rows()]
        given = {"linear": (CameraPath.untraced(frames), keys), "8 keys": (path, keys), "one key": (path, keys[:1])}
        ways = {way: (used, anchor_keys(some, used, name)) for way, (used, some) in given.items()}
    if registry:
        with walk.video.open("rb") as stream:
            proposal = ask_champion(registry, require_champion(registry), stream, name, frames, path)
        ways["no key"] = path, anchors_of(proposal, frames, path, name)
    truth = walk.truth.select(pl.col("frame").cast(pl.Int32), truth="angle")
    return pl.concat(
        truth.join(label_frames(frames, *way).table, on="frame").select(
            "uncertainty",
            "anchor",
            video=pl.lit(name),
            way=pl.lit(title),
            error=signed_difference(pl.col("angle"), pl.col("truth")).abs(),
        )
        for title, way in ways.items()
    )


def print_errors(title: str, tables: Iterable[pl.DataFrame]) -> None:
    print(f"\n{title}: mean error, and the share of frames that are labelled unless it is all")
    seen = []
    for table in tables:
        seen.append(table)
        figures = table.group_by("way", maintain_order=True).agg(pl.mean("error"), share=pl.count("error") / pl.len())
        cells = (f"{way} {error:5.2f}°" + f" ({share:.0%})" * (share < 1) for way, error, share in figures.rows())
        waits = "  waits for a key" * ("first_frame" in table["anchor"])
        print(f"{table['video'][0]:26}{'   '.join(cells)}{waits}", flush=True)
    # The first frame is often the front, which must not pass for the champion's finding it.
    by_video = pl.concat(seen).filter(pl.col("anchor") != "first_frame").group_by("way", "video", maintain_order=True)
    means = by_video.agg(pl.mean("error"), covered=(pl.col("error") <= pl.col("uncertainty") + 0.05).mean())
    for (way,), rows in means.group_by("way", maintain_order=True):
        errors, covered = rows["error"].to_numpy(), np.mean(rows["covered"].to_numpy())
        print(
            f"{way}, {len(errors)} of {len(seen)} videos: mean {errors.mean():.2f}°, "
            f"worst video {errors.max():.2f}°, {covered:.0%} within the uncertainty"
        )


def print_scans(folder: Path, registry: Registry) -> None:
    even = pl.DataFrame({"frame": range(180), "angle": range(0, 360, 2)}, {"frame": pl.Int32, "angle": pl.Float64})
    scans = (errors_of(Walk(video, even), registry) for video in sorted(folder.glob("scan-*")))
    print_errors("Scanned cars, against 2° a frame", scans)
    keys = pl.read_csv(folder / "key_angles.csv", infer_schema_length=None)
    for name in ("truck.mp4", "estate.mp4"):
        found = errors_of(Walk(folder / name, keys.filter(video=name)), registry, with_keys=False)
        print(f"{name}, by {found['anchor'][0]}: {found['error'].round(1).to_list()}° from its keys")


def print_refusals(data: Path, workspace: Workspace) -> None:
    print("\nVideos that are no orbit, without keys")
    for video in sorted([*(data / "formats").iterdir(), *(data / "drone" / "flights").iterdir()]):
        if is_video(video.name):
            try:
                print(f"{video.name}: NOT REFUSED. {label_video(workspace, video).describe()}")
            except InputError as error:
                print(str(error).partition(". If")[0], flush=True)


def main() -> None:
    parts = ["hand-held", "renders", "scans", "refusals"]
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "scratch", "home"):
        parser.add_argument(name, type=Path)
    parser.add_argument("parts", nargs="*", default=parts)
    arguments = parser.parse_args()
    data, scratch, registry = arguments.data, arguments.scratch, Registry(Workspace.open(arguments.home))
    if "hand-held" in arguments.parts:
        print_errors("Hand-held orbits", (errors_of(walk, None) for walk in hand_held(data / "orbits", scratch)))
    if "renders" in arguments.parts:
        print_errors("Rendered walks", (errors_of(rendered(scratch, seed), registry) for seed in SEEDS))
    if "scans" in arguments.parts:
        print_scans(data / "inputs" / "walkarounds", registry)
    if "refusals" in arguments.parts:
        print_refusals(data, registry.workspace)


if __name__ == "__main__":
    main()
