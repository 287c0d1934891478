"""Progress on stderr. The library is silent until a caller turns the bars on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

Item = TypeVar("Item")

# File names are printed as they are, never read as Rich's markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_bars: ContextVar[Progress | None] = ContextVar("bars", default=None)


@contextmanager
def showing_progress(*, enabled: bool = True) -> Iterator[None]:
    """Draw a bar for each `track` inside the block, if stderr is a terminal."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    is_shown = enabled and console.is_terminal
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not is_shown)
    token = _bars.set(bars)
    try:
        with bars:
            yield
    finally:
        _bars.reset(token)


def track(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    bars = _bars.get()
    if bars is None:
        yield from items
        return
    task = bars.add_task(description, total=total)
    try:
        for item in items:
            yield item
            bars.advance(task)
    finally:
        bars.remove_task(task)
