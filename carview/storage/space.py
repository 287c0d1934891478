"""One message for a full disk, whichever library runs into it."""

import math
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import format_exception

from carview.errors import SetupError

# By its words, since SQLite, safetensors and Dagster's events do not keep the error's number.
_SIGNS = re.compile(r"No space left on device|Disk quota exceeded|not enough space on the disk|or disk is full")
# SQLite reports other faults, such as "disk I/O error", when it cannot even make its side files.
_AS_GOOD_AS_FULL = 2**20


class FullDiskError(SetupError):
    pass


def refuse_full_disk(failure: str, *places: Path) -> None:
    """Raise if the text of a `failure` to write to one of `places` comes from a full disk."""
    free = {place: _free_bytes(place.absolute()) for place in places}
    fullest = min(free, key=free.__getitem__)
    if _SIGNS.search(failure) or free[fullest] < _AS_GOOD_AS_FULL:
        raise FullDiskError(f"{fullest}: its disk is full. Free some space and run again: finished work is kept.")


@contextmanager
def explaining_full_disk(*places: Path) -> Iterator[None]:
    try:
        yield
    except FullDiskError:
        raise
    except Exception as error:
        refuse_full_disk("".join(format_exception(error, limit=0)), *places)
        raise


def _free_bytes(place: Path) -> float:
    usage = shutil.disk_usage(next(filter(os.path.exists, [place, *place.parents])))
    # Some network mounts report no size at all.
    return usage.free if usage.total else math.inf
