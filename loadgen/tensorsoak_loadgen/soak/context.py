"""What all parts of one runner share."""

from collections.abc import Callable
from dataclasses import dataclass

from tensorsoak_judge.support import Interruption, Note
from tensorsoak_loadgen.soak.config import SoakConfig
from tensorsoak_loadgen.soak.metrics import RunnerMetrics
from tensorsoak_loadgen.soak.schedule import SoakSchedule
from tensorsoak_loadgen.soak.state.manifest import Manifest
from tensorsoak_loadgen.target.services import ServiceManager


@dataclass(frozen=True)
class SoakContext:
    config: SoakConfig
    manifest: Manifest
    is_resumed: bool
    schedule: SoakSchedule
    metrics: RunnerMetrics
    services: ServiceManager
    interruption: Interruption
    log: Note
    show: Callable[[str], None]
    """Prints a result, where `log` prints progress."""
