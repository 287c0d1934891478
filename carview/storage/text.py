"""Text as editors and spreadsheets save it."""

import charset_normalizer

from carview.errors import InputError


def decode_text(data: bytes, name: str) -> str:
    match = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None:
        raise InputError(f"{name}: this is not a text file. Save it as UTF-8.")
    return str(match)
