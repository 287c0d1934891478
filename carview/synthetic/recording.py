"""Encoding a render as H.264 in MP4, marked as carview's own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import IO

import av

from carview.render_marks import RENDER_COMMENT


@contextmanager
def recording(
    file: IO[bytes], size: tuple[int, int], rate: float, pixel_format: str, options: dict[str, str]
) -> Iterator[Callable[[av.VideoFrame], None]]:
    """Gives a function that takes each frame. `options` are x264's."""
    with av.open(file, "w", format="mp4") as container:
        container.metadata["comment"] = RENDER_COMMENT
        # One thread, because the encoder's output depends on how many it has.
        stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), {**options, "threads": "1"})
        stream.width, stream.height, stream.pix_fmt = *size, pixel_format
        yield lambda frame: container.mux(stream.encode(frame))
        container.mux(stream.encode())
