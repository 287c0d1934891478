"""The one video decoder. Frames count from 0 in presentation order, and are found again by timestamp."""

import errno
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import IO

import av
import cv2
import numpy as np
import polars as pl
from av.container import InputContainer
from av.video.reformatter import ColorRange, VideoReformatter
from av.video.stream import VideoStream
from PIL import Image

from carview.errors import InputError
from carview.progress import track
from carview.render_marks import RENDER_COMMENT

_SUFFIXES = {
    ".3gp",
    ".avi",
    ".m2ts",
    ".m4v",
    ".mkv",
    ".mov",
    ".mp4",
    ".mpeg",
    ".mpg",
    ".mts",
    ".ts",
    ".webm",
    ".wmv",
}
FRAMES = pl.Schema({"frame": pl.Int32, "time": pl.Float64, "timestamp": pl.Int64, "sharpness": pl.Float32})

# Without this list, a playlist saved as .mp4 would have FFmpeg open whatever files and addresses it names.
_CONTAINERS = "asf,avi,matroska,mov,mpeg,mpegts"
_SHARPNESS_SIDE = 640
# Whole files overstate their length by a few frames, and a cut one by far more.
_OVERSTATED_SECONDS = 0.5
# By the signs of the display matrix's a, b, c and d. `frame.rotation` alone would miss a mirror.
_UPRIGHT = {
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}
_SIDEWAYS = {turn for (a, *_), turn in _UPRIGHT.items() if not a}


def is_video(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _SUFFIXES


@dataclass(frozen=True)
class Frame:
    """A decoded frame, whose pixels are converted only if they are asked for."""

    decoded: av.VideoFrame
    timestamp: int
    width: int
    """As stored, once its pixels are square."""
    scalers: dict[str, VideoReformatter]
    """By pixel format, for all of a video's frames, since setting one up costs more than using it."""

    @cached_property
    def picture(self) -> Image.Image:
        """Upright."""
        return _upright(self.decoded, self.decoded.to_ndarray(format="rgb24", width=self.width))

    def planes(self) -> list[Image.Image]:
        """Upright Y, U and V, which spares a copy of a video two conversions. An odd side gains a pixel."""
        width, height = (side + side % 2 for side in (self.width, self.decoded.height))
        frame = self.scalers["yuv420p"].reformat(
            self.decoded, width, height, "yuv420p", dst_color_range=ColorRange.MPEG
        )
        return [
            _upright(self.decoded, np.asarray(plane).reshape(plane.height, -1)[:, : plane.width])
            for plane in frame.planes
        ]

    @property
    def size(self) -> tuple[int, int]:
        """Upright."""
        is_on_its_side = _turn(self.decoded) in _SIDEWAYS
        return (self.decoded.height, self.width) if is_on_its_side else (self.width, self.decoded.height)

    @property
    def longer_side(self) -> int:
        return max(self.width, self.decoded.height)

    @property
    def seconds(self) -> float:
        """On the video's own clock, which need not start at 0."""
        return float(self.timestamp * (self.decoded.time_base or 0))

    def grey(self, side: int) -> np.ndarray:
        return self.scaled(side, "gray")

    def scaled(self, side: int, pixel_format: str) -> np.ndarray:
        """Upright, and scaled to this longer side."""
        scale = side / self.longer_side
        size = max(1, round(self.width * scale)), max(1, round(self.decoded.height * scale))
        small = self.scalers[pixel_format].reformat(
            self.decoded, *size, pixel_format, interpolation="AREA" if scale < 1 else "BICUBIC"
        )
        return np.asarray(_upright(self.decoded, small.to_ndarray()))


def every_frame(file: IO[bytes], name: str, description: str) -> Iterator[Frame]:
    """In presentation order. A damaged video raises, at the latest after its last frame."""
    timestamps, scalers = set(), _scalers()
    with _opened(file, name) as (container, stream):
        for frame in track(_decode_whole(container, stream, name), description, stream.frames or None):
            if frame.pts is None or frame.pts in timestamps:
                raise InputError(
                    f"{name}: its frames have missing or repeated timestamps. Convert it to MP4 with ffmpeg."
                )
            timestamps.add(frame.pts)
            yield Frame(frame, frame.pts, _square_width(frame, stream), scalers)
    if not timestamps:
        raise _damaged(name, "no frame decodes")


def of_one_size(frames: Iterable[Frame], name: str) -> Iterator[Frame]:
    size = None
    for number, frame in enumerate(frames):
        if (size := size or (frame.width, frame.decoded.height)) != (frame.width, frame.decoded.height):
            raise InputError(f"{name}: its picture changes size at frame {number:,}. Cut it there, or scale it.")
        yield frame


def index_frames(file: IO[bytes], name: str) -> pl.DataFrame:
    """One row of `FRAMES` for each frame that decodes; `time` is in seconds from the first."""
    timestamps, sharpness = [], []
    for frame in every_frame(file, name, "Reading frames"):
        timestamps.append(frame.timestamp)
        sharpness.append(_sharpness(frame.decoded))
    tick = float(frame.decoded.time_base or 0)
    # AVI stamps frames in the order in which they are stored, which is not the order in which they are shown.
    shown_at = np.sort(np.array(timestamps))
    columns = [np.arange(len(timestamps)), (shown_at - shown_at[0]) * tick, timestamps, sharpness]
    return pl.DataFrame(columns, schema=FRAMES, orient="col")


def read_frames(file: IO[bytes], name: str, timestamps: Iterable[int]) -> Iterator[tuple[int, Image.Image]]:
    """The upright pictures at `timestamps`, in presentation order."""
    return ((frame.timestamp, frame.picture) for frame in _decode_some(file, name, timestamps))


def read_greys(file: IO[bytes], name: str, timestamps: Iterable[int], side: int) -> Iterator[tuple[int, np.ndarray]]:
    """As `read_frames`, in grey and scaled to this longer side."""
    return ((frame.timestamp, frame.grey(side)) for frame in _decode_some(file, name, timestamps))


def _decode_some(file: IO[bytes], name: str, timestamps: Iterable[int]) -> Iterator[Frame]:
    wanted, scalers = set(timestamps), _scalers()
    with _opened(file, name) as (container, stream):
        for packet in container.demux(stream):
            if not wanted:
                return
            # A frame that nobody wants and no other frame refers to need not be decoded at all.
            stream.codec_context.skip_frame = "DEFAULT" if packet.pts is None or packet.pts in wanted else "NONREF"
            for frame in packet.decode():
                if frame.pts in wanted:
                    wanted.remove(frame.pts)
                    yield Frame(frame, frame.pts, _square_width(frame, stream), scalers)
    if wanted:
        raise _damaged(name, f"{len(wanted)} frames no longer decode")


def _scalers() -> dict[str, VideoReformatter]:
    return defaultdict(VideoReformatter)


def _square_width(frame: av.VideoFrame, stream: VideoStream) -> int:
    return round(frame.width * (stream.sample_aspect_ratio or 1))


def is_render(file: IO[bytes], name: str) -> bool:
    with _opened(file, name) as (container, _):
        return container.metadata.get("comment") == RENDER_COMMENT


@contextmanager
def _opened(file: IO[bytes], name: str) -> Iterator[tuple[InputContainer, VideoStream]]:
    try:
        with av.open(file, "r", metadata_errors="ignore", options={"format_whitelist": _CONTAINERS}) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, VideoStream) or stream.codec_context is None:
                raise InputError(f"{name}: it holds no video track that can be decoded. Replace or remove the file.")
            stream.thread_type = "AUTO"
            yield container, stream
    except (av.FFmpegError, OSError) as error:
        if not isinstance(error, av.FFmpegError) and error.errno != errno.EINVAL:
            raise
        raise _damaged(name, str(error.strerror)) from error


def _decode_whole(container: InputContainer, stream: VideoStream, name: str) -> Iterator[av.VideoFrame]:
    """Every frame, or an error: a decoder left alone takes a cut file for a short video."""
    reached = 0.0
    # All tracks, because the container's length is that of the longest, which may be the sound.
    for packet in container.demux():
        if (start := packet.dts if packet.pts is None else packet.pts) is not None and packet.time_base:
            reached = max(reached, float((start + (packet.duration or 0)) * packet.time_base))
        if packet.stream is stream:
            frames = stream.decode(packet)
            if packet.is_corrupt or any(frame.is_corrupt for frame in frames):
                raise _damaged(name, f"its pictures break up at {reached:.1f} s")
            yield from frames
    declared = (container.duration or 0) / av.time_base
    if reached < declared - _OVERSTATED_SECONDS:
        raise _damaged(name, f"it ends at {reached:.1f} s of {declared:.1f} s")


def _damaged(name: str, sign: str) -> InputError:
    return InputError(f"{name}: the video is truncated or damaged ({sign}). Copy it again from its source.")


def _sharpness(frame: av.VideoFrame) -> float:
    """Variance of the Laplacian, on a copy small enough that sensor noise does not pass for detail."""
    scale = min(1, _SHARPNESS_SIDE / max(frame.width, frame.height))
    grey = frame.reformat(round(frame.width * scale), round(frame.height * scale), "gray", interpolation="AREA")
    return float(cv2.meanStdDev(cv2.Laplacian(grey.to_ndarray(), cv2.CV_16S))[1].item() ** 2)


def _upright(frame: av.VideoFrame, pixels: np.ndarray) -> Image.Image:
    picture = Image.fromarray(pixels)
    return picture if (turn := _turn(frame)) is None else picture.transpose(turn)


def _turn(frame: av.VideoFrame) -> Image.Transpose | None:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return None
    terms = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]]
    a, b, c, d = (np.sign(terms) * (np.abs(terms) > np.abs(terms).max() / 2)).tolist()
    return _UPRIGHT.get((a, b, c, d))
