"""Where a result goes: standard output, and the files asked for."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from ..io.atomic import atomic_path
from ..io.paths import check_outputs, find_inputs

if TYPE_CHECKING:
    from ..result.result import Result


@dataclass(frozen=True)
class Outputs:
    json: bool = False
    labels: Path | None = None
    plot: Path | None = None
    report: Path | None = None
    save: Path | None = None

    def checked_inputs(self, files: Sequence[Path], *others: Path) -> list[Path]:
        """The files to read, once it is clear that each output can be written and spares them."""
        found = find_inputs(files)
        paths = [path for path in (self.labels, self.plot, self.report, self.save) if path]
        check_outputs(paths, [*found, *find_inputs(others)])
        return found

    def deliver(self, result: "Result", labeler: Callable[[Path], object] | None = None) -> None:
        """Write the files, and print the answer even if one of them fails."""

        def draw(path: Path) -> None:
            picture = BytesIO()  # Matplotlib's PDF writer would garble a failed write's error.
            result.plot().savefig(picture, format=path.suffix[1:].lower(), dpi=150)
            with atomic_path(path) as temporary:
                temporary.write_bytes(picture.getvalue())

        try:
            write(self.save, result.save)
            write(self.report, result.report)
            write(self.plot, draw)
            if labeler:
                write(self.labels, labeler)
        finally:
            typer.echo(json.dumps(result.to_dict(), indent=2) if self.json else str(result))


def write(path: Path | None, writer: Callable[[Path], object]) -> None:
    if path is not None:
        try:
            writer(path)
        except OSError as error:
            raise OSError(f"Cannot write to {path}: {error.strerror or error}") from error
        say(f"Wrote {path}")


def say(*messages: str) -> None:
    for message in messages:
        typer.echo(message, err=True)
