"""What the user asked of a soak."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tensorsoak_judge.support import NO_AUTH, HttpAuth
from tensorsoak_loadgen.scenario.loader import LoadedScenario
from tensorsoak_loadgen.scenario.model import POLICIES, Policy, Scenario, ServiceSettings
from tensorsoak_loadgen.target.program import NodeProgram, own_policy


@dataclass(frozen=True)
class SoakConfig:
    scenarios: Sequence[LoadedScenario]
    policies: Sequence[Policy] = ()
    serve_command: Sequence[str] = ()
    """Starts a service, if there is no `url` or `program`."""
    program: NodeProgram | None = None
    url: str | None = None
    token: str | None = None
    prometheus: str | None = None
    prometheus_auth: HttpAuth = NO_AUTH
    http_rate: float | None = None
    repeat_for: float | None = None
    out: Path | None = None
    overwrite: bool = False
    resume: bool = False
    metrics_address: tuple[str, int] | None = None
    shown_flags: Sequence[str] = ()
    """The flags that every report's "Run it again" repeats."""

    @property
    def has_rounds(self) -> bool:
        return len(self.scenarios) > 1 or self.repeat_for is not None

    @property
    def variant(self) -> str | None:
        return next((one.variant for one in self.scenarios if one.variant), None)

    def policies_for(self, scenario: Scenario, usual: ServiceSettings) -> Sequence[Policy]:
        if self.program:
            return self.policies or [own_policy(scenario)]
        return self.policies or [scenario.service.policy or usual.policy or POLICIES[0]]

    def command(self) -> list[str]:
        """The command line that runs this soak again. A page removes the secrets from it."""
        words = ["tensorsoak", "soak", *(one.source for one in self.scenarios)]
        words += ["--variant", self.variant] if self.variant else []
        words += self.shown_flags
        words += ["--repeat-for", f"{self.repeat_for:.10g}s"] if self.repeat_for else []
        words += ["--policy", ",".join(self.policies)] if self.policies else []
        return [*words, "--", *self.program.command] if self.program else words
