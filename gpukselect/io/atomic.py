"""Write a file, or a folder of parts, completely or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .paths import check_target


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which replaces it if the block succeeds.

    After any exception, Ctrl-C included, the target is as it was and the temporary file is gone.
    """
    check_target(Path(path))
    target = Path(path).resolve()  # Write through a symbolic link, not over it.
    temporary = target.with_name(f".gpukselect-{secrets.token_hex(6)}")
    earlier = temporary.with_suffix(".old")
    try:
        yield temporary
        if target.is_dir() or (temporary.is_dir() and target.exists()):
            target.replace(earlier)  # A folder cannot replace or be replaced in one step.
        elif target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        if earlier.exists() and not target.exists():
            earlier.replace(target)
        for leftover in temporary, earlier:
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink(missing_ok=True)
