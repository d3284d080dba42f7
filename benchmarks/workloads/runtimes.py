"""How each runtime's program is built and started."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"


@dataclass(frozen=True)
class Runtime:
    tools: list[str]
    """What must be on the PATH."""
    command: list[str | Path]
    build: list[str | Path] = field(default_factory=list)


def describe_runtimes(folder: Path) -> dict[str, Runtime]:
    """`folder` takes what the builds make."""
    c, go = folder / "work-c", folder / "work-go"
    return {
        "py": Runtime([], [sys.executable, "-m", f"{__package__}.programs.cpython"]),
        "c": Runtime(["cc"], [c], ["cc", "-O1", "-o", c, PROGRAMS / "work.c", "-lm"]),
        "go": Runtime(["go"], [go], ["go", "build", "-o", go, PROGRAMS / "work.go"]),
        "node": Runtime(["node"], ["node", PROGRAMS / "work.js"]),
        "java": Runtime(
            ["java", "javac"],
            ["java", "-XX:-UsePerfData", "-cp", folder, "Work"],
            ["javac", "-d", folder, PROGRAMS / "Work.java"],
        ),
        "redis": Runtime(["redis-server"], [sys.executable, "-m", f"{__package__}.programs.redis"]),
    }
