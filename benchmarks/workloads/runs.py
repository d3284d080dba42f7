"""The table of runs."""

import csv
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator

SPACE_SEPARATED = BeforeValidator(str.split)


class Run(BaseModel, frozen=True, extra="forbid"):
    """A row of runs.csv. Fields that end in `_at` are shares of the run's length."""

    name: str
    """RUNTIME-WORKLOAD-MODE-NUMBER, where MODE is `healthy` or `leak`."""
    load: Annotated[list[Literal["steady", "wave", "idle", "busy"]], SPACE_SEPARATED]
    jobs: Literal["none", "batch", "rare"]
    leak_shape: Literal["steady", "load", "late", "lumps"]
    leak_mib: int
    """All that goes down the faulty path. A healthy run allocates it too, and frees it."""
    cache_mib: int = 30
    ttl_cache_mib: int | None = None
    cache_full_at: float | None = None
    restarts_at: Annotated[list[float], SPACE_SEPARATED] = []
    limit_mib: int = 1200
    """The recorder restarts a process whose resident memory passes this, as after an OOM kill."""
    gogc: str = "100"
    jvm_flags: Annotated[list[str], SPACE_SEPARATED] = []

    @property
    def runtime(self) -> str:
        return self.name.split("-")[0]

    @property
    def workload(self) -> str:
        return self.name.split("-")[1]

    @property
    def leaks(self) -> bool:
        return self.name.split("-")[2] == "leak"


def read_runs() -> list[Run]:
    with Path(__file__).with_name("runs.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [Run.model_validate({key: cell for key, cell in row.items() if cell}) for row in rows]
