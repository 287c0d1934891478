"""The one photo decoder, and the one encoder."""

import io
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from carview.errors import InputError

_SUFFIXES = {".avif", ".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".mpo", ".png", ".tif", ".tiff", ".webp"}
# Pillow would hand some other formats to outside programs.
_FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP"]

register_heif_opener()


def is_photo(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _SUFFIXES


def read_photo(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


def decode_photo(data: bytes, name: str, *, at_least: int | None = None) -> Image.Image:
    """Upright RGB pixels. With `at_least`, a large JPEG decodes quickly to a fraction with both sides that long."""
    try:
        picture: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if at_least:
            picture.draft("RGB", (at_least, at_least))
        ImageOps.exif_transpose(picture, in_place=True)
    except UnidentifiedImageError as error:
        raise InputError(f"{name}: this is not a photo in a known format. Save it as JPEG or PNG.") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{name}: {error} Scale it down.") from error
    except MemoryError:
        raise
    except Exception as error:  # Each decoder has errors of its own for a damaged file.
        raise InputError(f"{name}: the photo is truncated or damaged ({error}). Copy it again.") from error
    if picture.mode.startswith("I;16"):
        # Pillow's own conversion clips 16 bits to white.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        # A cut-out often keeps its background under the transparency, where nobody has seen it.
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def encode_jpeg(picture: Image.Image, quality: int = 92) -> bytes:
    """A JPEG of the pixels alone."""
    buffer = io.BytesIO()
    # Of all that a source may carry, the comment is what Pillow would copy unasked.
    picture.save(buffer, "JPEG", quality=quality, comment=b"")
    return buffer.getvalue()
