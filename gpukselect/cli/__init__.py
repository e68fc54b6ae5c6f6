"""The `gpukselect` command. Each command imports what it needs as it runs, so --help is quick."""

from .run import main

__all__ = ["main"]
