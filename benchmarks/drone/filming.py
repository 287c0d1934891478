"""A rendered flight as a pair of files: `<name>.mp4` and `<name>.truth.parquet`."""

from collections.abc import Callable
from pathlib import Path

import polars as pl


def film_once(folder: Path, name: str, film: Callable[[Path], pl.DataFrame]) -> Path:
    """The video's path. `film` writes a video and gives its truth, and is not called if both files exist."""
    video, truth = folder / f"{name}.mp4", folder / f"{name}.truth.parquet"
    if not (video.exists() and truth.exists()):
        folder.mkdir(parents=True, exist_ok=True)
        partial_video, partial_truth = (path.with_name(f".{path.name}.partial") for path in (video, truth))
        film(partial_video).write_parquet(partial_truth)
        partial_truth.replace(truth)
        partial_video.replace(video)
    return video
