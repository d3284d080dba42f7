"""What is asked of a backtest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tensorsoak_loadgen.backtest.rules.files import RuleSet
from tensorsoak_loadgen.scenario.model import Policy, Scenario
from tensorsoak_loadgen.target.program import NodeProgram


@dataclass(frozen=True)
class Plan:
    name: str
    scenario: Scenario
    serve_command: Sequence[str]
    rules: RuleSet
    dashboard_rules: RuleSet
    """What these record goes into metrics.om, since the dashboards read it."""
    policy: Policy
    memory_limit: int
    rate: float | None
    """Handles a second, or None for the scenario's."""
    job: str
    labels: Mapping[str, str]
    scrape_interval: float
    lead_in: float
    min_lead: float
    command: Sequence[str] = ()
    """Runs this again."""
    out: Path | None = None
    program: NodeProgram | None = None
    """Is measured in place of the simulator."""
