"""Leaks in the pictures that walk-arounds export, with the plate detector blinded on some of their frames.

    python -m benchmarks.masking_walks SCRATCH [--seeds FIRST COUNT] [--real WALKAROUNDS_FOLDER VIDEO]

The detectors come from the CARVIEW_DETECTORS__ variables. With --real, it writes sheets of that video's exported
frames to look through, in place of the renders.
"""

import argparse
import shutil
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
from PIL import Image

from benchmarks.leaks import count_leaks, covered_by, default_call, describe_leaks, edit_video, filmed
from carview.detection.boxes import Detection
from carview.detection.detectors import Detectors
from carview.media.photo import decode_photo
from carview.parallel import batched
from carview.privacy.gate import releasable, release
from carview.privacy.masks import Mask
from carview.privacy.search import Search
from carview.privacy.spans import find_spans
from carview.synthetic.film import key_angles
from carview.training.device import Compute
from carview.walkaround.steps import Walkaround
from carview.workspace import Workspace

_SIZES = [(1280, 720), (1920, 1080), (720, 1280), (1920, 1080)]
_SECONDS, _RATE = 24, 15
_RANDOMLY_BLIND = 0.15
# A blinded frame carries this in a corner, so that every look at it can be told, the check's too.
_STAMP, _STAMP_SIDE = (255, 0, 255), 16


def is_stamped(picture: Image.Image) -> bool:
    return bool(np.abs(np.subtract(picture.getpixel((4, picture.height - 4)), _STAMP)).max() < 60)  # type: ignore[arg-type]


def blinded(look: Callable[..., list[Detection]]) -> Callable[..., list[Detection]]:
    def without_plates(search: Search, picture: Image.Image, *more: Any, **options: Any) -> list[Detection]:
        return [
            each for each in look(search, picture, *more, **options) if each.label != "plate" or not is_stamped(picture)
        ]

    return without_plates


def screened(home: Path, name: str) -> tuple[Walkaround, pl.DataFrame]:
    workspace = Workspace.open(home)
    video = Walkaround(workspace, Detectors(workspace, Compute()), name)
    return video, video.finish().table().with_columns(name=pl.lit(name))


def measure(scratch: Path, seed: int) -> tuple[Counter[str], Counter[str]]:
    """Ours, and the default call's on the same kept frames."""
    source = filmed(scratch, seed, size := _SIZES[seed % len(_SIZES)], _SECONDS, _RATE)
    frames, objects = (pl.read_parquet(source.with_suffix(suffix)) for suffix in (".frames", ".objects"))
    from_side = np.abs(frames["angle"].to_numpy() % 180 - 90)
    is_blind = ((from_side >= 25) & (from_side <= 35)) | (
        np.random.default_rng(seed).random(len(frames)) < _RANDOMLY_BLIND
    )

    def stamp(number: int, picture: Image.Image) -> None:
        if is_blind[number]:
            picture.paste(_STAMP, (0, picture.height - _STAMP_SIDE, _STAMP_SIDE, picture.height))

    folder = scratch / f"home-{seed}" / "inputs" / "walkarounds"
    if not (folder / source.name).exists():
        edit_video(source, folder / source.name, stamp)
    key_angles(frames).with_columns(video=pl.lit(source.name)).write_csv(folder / "key_angles.csv")
    with ExitStack() as patches:
        for look in ("glance", "peek", "thorough"):
            patches.enter_context(patch.object(Search, look, blinded(getattr(Search, look))))
        video, pictures = screened(folder.parents[1], source.name)

    ours, plain = Counter(kept=pictures.height, held=pictures["flag"].count()), Counter[str]()
    for row in pictures.iter_rows(named=True):
        truth = objects.filter(frame=row["frame"])
        picture = decode_photo(video.workspace.store.read_picture(row["picture"]), source.name)
        found = [] if is_blind[row["frame"]] else default_call(video.detectors.plate, picture)
        plain.update(count_leaks(truth, covered_by(found, size)))
        if not row["flag"]:
            covered = covered_by(map(Mask.from_row, row["masks"]), size)
            ours.update(count_leaks(truth, covered))
            ours["masked millionths"] += round(covered.mean() * 1e6)
    return ours, plain


def describe(ours: Counter[str], plain: Counter[str]) -> str:
    area = ours["masked millionths"] / 1e6 / (ours["kept"] - ours["held"])
    held = f"{ours['held']} of {ours['kept']} held ({ours['held'] / ours['kept']:.1%}), {area:.1%} masked"
    return f"{held}; {describe_leaks(ours)}\n  default call: {describe_leaks(plain)}"


def write_sheets(scratch: Path, folder: Path, name: str) -> None:
    (inputs := scratch / "home-real" / "inputs" / "walkarounds").mkdir(parents=True, exist_ok=True)
    for file in (name, "key_angles.csv"):
        shutil.copyfile(folder / file, inputs / file)
    video, pictures = screened(inputs.parents[1], name)
    print(f"{name}: {releasable(pictures).height} of {pictures.height} frames are exported")
    for span in find_spans(pictures):
        print(" ", span.describe())
    tiles = release(video.workspace.store, pictures.sort("frame"), lambda _, picture: picture.resize((480, 270)))
    for number, batch in enumerate(batched(tiles, 20)):
        sheet = Image.new("RGB", (4 * 480, 5 * 270))
        for position, tile in enumerate(batch):
            sheet.paste(tile, (position % 4 * 480, position // 4 * 270))
        sheet.save(scratch / f"sheet-{number:02}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--seeds", type=int, nargs=2, default=[804, 4])
    parser.add_argument("--real", nargs=2)
    arguments = parser.parse_args()
    if arguments.real:
        write_sheets(arguments.scratch, Path(arguments.real[0]), arguments.real[1])
        return
    all_ours, all_plain = Counter[str](), Counter[str]()
    for seed in range(arguments.seeds[0], sum(arguments.seeds)):
        ours, plain = measure(arguments.scratch, seed)
        print(f"{seed}, {_SIZES[seed % len(_SIZES)]}: {describe(ours, plain)}", flush=True)
        all_ours.update(ours)
        all_plain.update(plain)
    print(f"All: {describe(all_ours, all_plain)}")


if __name__ == "__main__":
    main()
