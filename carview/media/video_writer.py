"""Writing pictures as H.264 in MP4, with no sound and no tags."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from av.video.stream import VideoStream
from PIL import Image

from carview.storage.places import appearing_whole

# The next preset halves the file, and takes as long as the detectors do.
_OPTIONS = {"crf": "21", "preset": "ultrafast", "colorspace": "bt709", "color_range": "tv"}


@contextmanager
def writing_video(
    path: Path, comment: str | None = None
) -> Iterator[Callable[[Image.Image, int, av.VideoFrame], None]]:
    """Gives `write(picture, timestamp, source)`. The source frame lends its clock and its colours' meaning."""
    converter = VideoReformatter()
    with appearing_whole(path) as partial, partial.open("wb") as file, av.open(file, "w", format="mp4") as container:
        container.metadata.update({"comment": comment} if comment else {})

        def write(picture: Image.Image, timestamp: int, source: av.VideoFrame) -> None:
            if not container.streams.video:
                _describe(container.add_stream("libx264", options=_OPTIONS), picture.size, source)
            stream = container.streams.video[0]
            frame = converter.reformat(
                av.VideoFrame.from_numpy_buffer(np.asarray(picture), "rgb24"),
                format=stream.pix_fmt,
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
            frame.pts, frame.time_base, frame.duration = timestamp, source.time_base, source.duration
            container.mux(stream.encode(frame))

        yield write
        container.mux(container.streams.video[0].encode())


def _describe(stream: VideoStream, size: tuple[int, int], source: av.VideoFrame) -> None:
    stream.width, stream.height = size
    stream.pix_fmt = "yuv444p" if size[0] % 2 or size[1] % 2 else "yuv420p"
    assert source.time_base
    stream.time_base = stream.codec_context.time_base = source.time_base
    if source.duration:
        stream.codec_context.framerate = 1 / (source.duration * source.time_base)
    # HDR keeps its curve and primaries, without which players would show it pale.
    stream.codec_context.color_primaries, stream.codec_context.color_trc = source.color_primaries, source.color_trc
