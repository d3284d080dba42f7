"""`tensorsoak tfjs`"""

from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from tensorsoak_judge.support import write_out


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
    write_out(files, overwrite)
    print(*files, sep="\n")
