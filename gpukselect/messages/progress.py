"""A progress bar on standard error, or in a notebook, that appears only when work is long."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

from numba.core import event

from .arguments import check_choice

T = TypeVar("T")
DELAY = 1.5  # seconds before a bar is worth showing


class _Bar:
    def __init__(self, delay: float) -> None:
        self.due = time.monotonic() + delay
        self.stage = ""
        self.owned = False
        self.display: Any = None

    def show(self, done: int, total: int | None) -> None:
        if time.monotonic() < self.due:
            return
        if self.display is None:
            from rich.console import Console
            from rich.progress import Progress

            self.display = Progress(
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self.display.start()
            self.task = self.display.add_task("")
        self.display.update(
            self.task, description=self.stage, completed=done, total=total, refresh=True
        )
        self.due = time.monotonic() + 0.1


_bar: ContextVar[_Bar | None] = ContextVar("bar", default=None)


@contextmanager
def reporting(progress: bool | str) -> Iterator[None]:
    check_choice("progress", progress, (True, False, "auto"))
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    bar = _Bar(DELAY if progress == "auto" else 0)
    token = _bar.set(bar if (watched if progress == "auto" else progress) else None)
    try:
        with _announcing() if progress else nullcontext():
            yield
    finally:
        _bar.reset(token)
        if bar.display is not None:
            bar.display.stop()


def stage(description: str) -> None:
    """Name the work that follows."""
    if bar := _bar.get():
        bar.stage = description
        bar.show(0, None)


def track(steps: Iterable[T], total: int) -> Iterator[T]:
    """Show the steps of a loop. The outermost loop owns the bar."""
    bar = _bar.get()
    if bar is None or bar.owned or total < 2:
        yield from steps
        return
    bar.owned = True
    try:
        for done, step in enumerate(steps):
            bar.show(done, total)
            yield step
    finally:
        bar.owned = False


class _Announcer(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("gpukselect.")
        if ours and not _Announcer.said:
            _Announcer.said = True
            print("Compiling for this machine. Later runs skip this.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


def _announcing() -> AbstractContextManager[None]:
    """Say once why the work is slow, if a kernel is not in the cache."""
    return event.install_listener("numba:compile", _Announcer())
