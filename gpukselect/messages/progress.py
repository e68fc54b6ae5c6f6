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


class _InTerminal:
    def __init__(self, console: Any) -> None:
        from rich.progress import Progress

        self.progress = Progress(
            console=console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self.progress.start()
        self.task = self.progress.add_task("")

    def update(self, stage: str, done: int, total: int | None) -> None:
        self.progress.update(
            self.task, description=stage, completed=done, total=total, refresh=True
        )

    def stop(self) -> None:
        self.progress.stop()


class _InNotebook:
    """Plain HTML, since Rich's bar needs ipywidgets there and warns without it."""

    def __init__(self) -> None:
        from IPython.display import display

        self.handle = display({"text/html": ""}, raw=True, display_id=True)

    def update(self, stage: str, done: int, total: int | None) -> None:
        amount = f' value="{done}" max="{total}"' if total else ""
        self.handle.update({"text/html": f"<progress{amount}></progress> {stage}"}, raw=True)

    def stop(self) -> None:
        self.handle.update({"text/html": ""}, raw=True)


class _Bar:
    def __init__(self, delay: float) -> None:
        self.due = time.monotonic() + delay
        self.stage = ""
        self.owned = False
        self.display: _InTerminal | _InNotebook | None = None

    def show(self, done: int, total: int | None) -> None:
        if time.monotonic() < self.due:
            return
        if self.display is None:
            from rich.console import Console

            console = Console(stderr=True)
            self.display = _InNotebook() if console.is_jupyter else _InTerminal(console)
        self.display.update(self.stage, done, total)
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
