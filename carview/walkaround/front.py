"""Where the front is in a video without keys: by the champion, or else as the paper's protocol has it."""

from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from carview.angles import mirrored, signed_difference, wrap
from carview.errors import InputError
from carview.media.video import read_frames
from carview.progress import track
from carview.training.device import Compute
from carview.training.registry import Registry
from carview.walkaround.anchors import CHAMPION, FIRST_FRAME, Anchors
from carview.walkaround.path.table import CameraPath

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

_FRAMES = 36
_AGREEING_DEGREES = 15
_LEAST_AGREEMENT = 0.7
# An answer with a wider interval does not even name one of the eight views.
_WIDEST_INTERVAL = 45
_STRAY_DEGREES, _MOST_STRAYS = 25, 0.1
_LEAST_DEVIATION = 2
# A model's errors on frames of one view go together, so more of them do not average out.
_DEGREES_OF_ONE_OPINION = 45
# Many a video swings this far round something without being a walk-around.
_SHORTEST_UNRECOGNISED_DEGREES = 120


def anchors_of(proposal: dict[str, Any] | None, frames: pl.DataFrame, path: CameraPath, video: str) -> Anchors:
    """From what `ask_champion` gave, or None where there is no champion."""
    if proposal is None:
        return _first_frame_as_front(path, video, "there is no champion yet to find the front")
    version, agreement = proposal["model_version"], proposal["agreement"]
    if not proposal["is_agreed"]:
        return _first_frame_as_front(path, video, f"version {version}'s answers agree on no front")
    frame = frames.filter(timestamp=proposal["timestamp"])["frame"].item()
    if path.table["piece"][frame] is None:
        raise InputError(
            f"{video}: version {version} anchored it at frame {frame}, which is off its path. Give it a key."
        )
    details = {"anchor": CHAMPION, "model_version": version, "agreement": agreement}
    return Anchors.proposed(path, frame, proposal["angle"], proposal["uncertainty"], **details)


def _first_frame_as_front(path: CameraPath, video: str, why: str) -> Anchors:
    if (span := path.summary["span"]) < _SHORTEST_UNRECOGNISED_DEGREES:
        raise InputError(
            f"{video}: it has no key angles, and may be no orbit of a car: the camera goes only {span:.0f}° round, "
            f"and {why}. If it is one, give it a key angle."
        )
    waiting = f"It has no key angle, and {why}. Its angles count from the orbit's start, which may not be the front."
    return Anchors.proposed(path, path.orbit["frame"][0], 0, 180, anchor=FIRST_FRAME, waiting=waiting)


def ask_champion(
    registry: Registry, champion: "ModelVersion", file: IO[bytes], name: str, frames: pl.DataFrame, path: CameraPath
) -> dict[str, Any]:
    """The angle of one frame in the middle of the orbit, from the champion's answers all along it."""
    from carview.orientation.preprocessing import stretch
    from carview.orientation.versions import load_version

    orbit = path.orbit.join(frames.select("frame", "timestamp"), on="frame", maintain_order="left")
    travelled = orbit["travelled"].to_numpy()
    steps = np.linspace(travelled.min(), travelled.max(), 2 * _FRAMES + 1)[1::2]
    asked = orbit[np.unique(np.abs(travelled - steps[:, None]).argmin(1))]
    predictor = load_version(registry, champion, Compute(registry.workspace.settings.device))
    pictures = (stretch(picture, predictor.network.size) for _, picture in read_frames(file, name, asked["timestamp"]))
    # With its mirror image, which cancels any leaning of the model to one side.
    both = (each for one in pictures for each in (one, one._replace(pixels=one.pixels[:, ::-1])))
    answers = list(track(predictor.answer(both), "Finding the front", 2 * asked.height))
    angles, intervals = np.array(answers).T
    angles[1::2] = mirrored(angles[1::2])
    offset, uncertainty, agreement, is_agreed = consensus(angles, intervals, asked["travelled"].to_numpy().repeat(2))
    middle = asked.row(asked.height // 2, named=True)
    return {
        "timestamp": middle["timestamp"],
        "angle": wrap(round(middle["travelled"] + offset, 2)),
        "uncertainty": round(uncertainty, 1),
        "agreement": round(agreement, 2),
        "is_agreed": is_agreed,
        "model_version": int(champion.version),
    }


class Consensus(NamedTuple):
    offset: float
    """What to add to the degrees travelled to get angles."""
    uncertainty: float
    agreement: float
    """The share of the answers that agree with it."""
    is_agreed: bool


def consensus(angles: np.ndarray, intervals: np.ndarray, travelled: np.ndarray) -> Consensus:
    offsets = angles - travelled
    votes = np.abs(signed_difference(offsets, offsets[:, None])) <= _AGREEING_DEGREES
    best = votes.sum(1).argmax()
    misses = signed_difference(offsets, offsets[best])
    # Again from the middle of the votes, since the best candidate may lie at their edge.
    agrees = np.abs(misses - np.median(misses[votes[best]])) <= _AGREEING_DEGREES
    offset = float(offsets[best] + misses[agrees].mean())
    # Front for back is the model's own slip. Other misses say that the path is wrong there.
    is_straight = (np.abs(signed_difference(2 * offsets, 2 * offset)) / 2 > _STRAY_DEGREES).mean() <= _MOST_STRAYS
    # Along a short arc, a model that gives one answer to anything would agree with itself.
    is_telling = np.ptp(travelled) >= 180 or np.median(intervals) <= _WIDEST_INTERVAL
    opinions = max(1, min(360, np.ptp(travelled)) / _DEGREES_OF_ONE_OPINION)
    uncertainty = 1.645 * max(_LEAST_DEVIATION, float(misses[agrees].std())) / float(np.sqrt(opinions))
    agreement = float(agrees.mean())
    return Consensus(offset, uncertainty, agreement, bool(agreement >= _LEAST_AGREEMENT and is_straight and is_telling))
