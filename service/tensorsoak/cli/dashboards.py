"""`tensorsoak dashboards`"""

from collections.abc import Iterator
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated

import typer

from tensorsoak_judge.errors import BadInputError


def dashboards(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made if it is missing.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files that differ.")
    ] = False,
) -> None:
    """Write out the alert rules, the Grafana dashboards and their provisioning files."""
    files = dict(sorted(_copies(resources.files("tensorsoak.dashboards"), folder)))
    try:
        changed = [path for path in files if path.exists() and path.read_bytes() != files[path]]
        if changed and not overwrite:
            names = ", ".join(map(str, changed))
            raise BadInputError(f"would replace what differs in {names}; --overwrite allows that")
        for path in files:  # first, so that a blocked folder leaves no half-written set
            path.parent.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            path.write_bytes(content)
    except OSError as error:
        raise BadInputError(f"cannot write {error.filename or folder}: {error.strerror}") from None
    print(*files, sep="\n")


def _copies(source: Traversable, target: Path) -> Iterator[tuple[Path, bytes]]:
    for entry in source.iterdir():
        if entry.is_dir():
            yield from _copies(entry, target / entry.name)
        elif entry.name.endswith((".json", ".yml")):
            yield target / entry.name, entry.read_bytes()
