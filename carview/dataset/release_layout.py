"""Which files of a folder are a Car Full View release, and which part of its split each one holds."""

import re
from collections import defaultdict
from collections.abc import Iterable

METADATA = "metadata.jsonl"
_PART = r"(?P<part>train|test|val|valid|validation)"
# The forms that a part comes in. Those that a person can correct come first.
_FORMS = [
    re.compile(rf"(.*/)?{form}", re.IGNORECASE)
    for form in (
        rf"{_PART}\.csv",
        rf"{_PART}/{re.escape(METADATA)}",
        rf"{_PART}\.zip",
        rf"{_PART}(-[^/]*)?\.parquet",
        rf"(partial-)?{_PART}/[^/]*\.parquet",
    )
]
_SUFFIXES = (".csv", ".jsonl", ".zip", ".parquet")
_SHARD = re.compile(r"-(\d{5})-of-(\d{5})")


def find_parts(names: Iterable[str]) -> dict[str, list[list[str]]]:
    """The files of each part, in one list for each form that the folder holds it in."""
    tables = [name for name in names if name.lower().endswith(_SUFFIXES)]
    parts: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for position, form in enumerate(_FORMS):
        for match in filter(None, map(form.fullmatch, tables)):
            part = match["part"].lower()
            parts["validation" if part.startswith("val") else part][position].append(match.string)
    return {part: list(forms.values()) for part, forms in sorted(parts.items())}


def missing_shards(names: list[str], folder: str) -> list[str]:
    """What an unfinished download lacks, going by names such as `train-00000-of-00003`."""
    shards = [match for name in names if (match := _SHARD.search(name))]
    if not shards:
        return []
    first, present = shards[0], {int(shard[1]) for shard in shards}
    return [
        f"{folder}/{first.string[: first.start()]}-{number:05d}-of-{first[2]}: this file is missing. Download it."
        for number in range(int(first[2]))
        if number not in present
    ]
