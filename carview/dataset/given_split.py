"""Folders that name a split, as published datasets have them."""

import re
from pathlib import PurePosixPath

_GIVEN = re.compile(
    r"((?P<train>train(ing)?)|(?P<validation>val(id|idation)?)|(?P<test>test(ing)?))([-_ ]?(\d+|dev|set|data))?"
)


def split_named(folder: str) -> str | None:
    match = _GIVEN.fullmatch(folder.casefold())
    return next(split for split, word in match.groupdict().items() if word) if match else None


def split_named_in(file: str) -> str | None:
    return next(filter(None, map(split_named, PurePosixPath(file).parent.parts)), None)
