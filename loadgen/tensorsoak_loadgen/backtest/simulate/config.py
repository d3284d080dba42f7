"""What to simulate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tensorsoak_loadgen.scenario.model import Policy, Scenario
from tensorsoak_loadgen.target.program import NodeProgram


@dataclass(frozen=True)
class SimulationConfig:
    name: str
    scenario: Scenario
    serve_command: Sequence[str]
    policy: Policy
    memory_limit: int
    rate: float | None
    """Handles a second, or None for the scenario's."""
    job: str
    labels: Mapping[str, str]
    scrape_interval: float
    lead_in: float
    baseline: float | None = None
    """The healthy working set, or None for the measured one."""
    program: NodeProgram | None = None
    """The user's program, which is measured in place of the simulator."""
