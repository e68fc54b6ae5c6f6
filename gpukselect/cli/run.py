"""Run a command, and turn each failure into one line and an exit status."""

import io
import sys
from collections.abc import Sequence

import typer

from .app import app

# Typer's releases keep Click's UsageError in different modules.
_UsageError: type[Exception] = typer.BadParameter.__mro__[1]


def main(args: Sequence[str] | None = None) -> int:
    """Return 0, or 1 for bad input or a failed write, 2 for bad usage and 130 after Ctrl-C."""
    args = list(sys.argv[1:] if args is None else args) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return typer.main.get_command(app).main(args, "gpukselect", standalone_mode=False) or 0
    except _UsageError as error:
        return _fail(error.format_message(), 2)  # type: ignore[attr-defined]
    except MemoryError:
        return _fail("Out of memory. Use fewer columns, or fewer values of k.", 1)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        return _fail(str(error), 1)


def _fail(message: str, status: int) -> int:
    typer.echo(f"Error: {' '.join(message.splitlines())}", err=True)
    return status
