"""Errors whose message is for the user: each names the file, the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class CarviewError(Exception):
    """Something that the user can put right."""


class InputError(CarviewError):
    """A fault in one input, which stops that input alone."""


class SetupError(CarviewError):
    """A model or device that cannot be used. Every input would fail on it, so it stops the run."""


class DivergedError(CarviewError):
    """A training whose loss is no longer a number."""


def explain(error: BaseException) -> str:
    """One line for a person. Errors from elsewhere keep their type, without which they often say little."""
    return str(error) if isinstance(error, CarviewError) else f"{type(error).__name__}: {error}"


def nearest_hint(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to `name`, or nothing if none is near."""
    return "".join(f" Did you mean {match}?" for match in get_close_matches(name, list(valid), n=1))
