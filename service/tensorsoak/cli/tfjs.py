"""`tensorsoak tfjs`"""

from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from tensorsoak_judge.errors import BadInputError


def tfjs(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made if it is missing.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files that differ.")
    ] = False,
) -> None:
    """Write out the npm package that watches, rehearses and cures the rollover in tfjs-node."""
    package = Path(str(resources.files("tensorsoak.tfjs")))
    files = {
        folder / source.relative_to(package): source.read_bytes()
        for source in sorted(package.rglob("*"))
        if source.suffix in (".js", ".json")
    }
    changed = [path for path in files if path.exists() and path.read_bytes() != files[path]]
    if changed and not overwrite:
        names = ", ".join(map(str, changed))
        raise BadInputError(f"would replace what differs in {names}; --overwrite allows that")
    for path in files:  # first, so that a blocked folder leaves no half-written package
        path.parent.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        path.write_bytes(content)
    print(*files, sep="\n")
