"""Writing frames as H.264 in MP4, with no sound and no tags."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.video.stream import VideoStream
from PIL import Image

from carview.storage.places import appearing_whole

# The next preset makes the file a third smaller, and takes over twice as long.
_OPTIONS = {"crf": "21", "preset": "ultrafast", "color_range": "tv"}
# FFmpeg's numbers for colour spaces. It converts from RGB by BT.601.
_RGB, _BT601 = 0, 6


@contextmanager
def writing_video(path: Path) -> Iterator[Callable[[list[Image.Image], int, av.VideoFrame], None]]:
    """Gives `write(planes, timestamp, source)`, for a `Frame`'s planes. The source lends its clock and colour space."""
    with appearing_whole(path) as partial, partial.open("wb") as file, av.open(file, "w", format="mp4") as container:

        def write(planes: list[Image.Image], timestamp: int, source: av.VideoFrame) -> None:
            if not container.streams.video:
                _describe(container.add_stream("libx264", options=_OPTIONS), planes[0].size, source)
            pixels = np.concatenate([np.asarray(plane).ravel() for plane in planes]).reshape(-1, planes[0].width)
            frame = av.VideoFrame.from_numpy_buffer(pixels, "yuv420p")
            frame.pts, frame.time_base, frame.duration = timestamp, source.time_base, source.duration
            container.mux(container.streams.video[0].encode(frame))

        yield write
        container.mux(container.streams.video[0].encode())


def _describe(stream: VideoStream, size: tuple[int, int], source: av.VideoFrame) -> None:
    codec = stream.codec_context
    codec.width, codec.height, codec.pix_fmt = *size, "yuv420p"
    assert source.time_base
    stream.time_base = codec.time_base = source.time_base
    if source.duration:
        codec.framerate = 1 / (source.duration * source.time_base)
    codec.colorspace = _BT601 if source.colorspace == _RGB else source.colorspace
    # HDR keeps its curve and primaries, without which players would show it pale.
    codec.color_primaries, codec.color_trc = source.color_primaries, source.color_trc
    # Whole frames on each thread, so that encoding runs beside the rest.
    codec.thread_type = "FRAME"
