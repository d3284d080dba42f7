"""Whether each alert passes under --require and --fail-on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tensorsoak_judge.model import suggest
from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.backtest.result import AlertResult, BacktestResult
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome


@dataclass(frozen=True)
class AlertRequirements:
    names: Collection[str] = ()
    forbidden: Collection[str] = ()
    """Outcomes."""

    @classmethod
    def from_flags(
        cls, require: Sequence[str], fail_on: Sequence[str], alerts: Sequence[str]
    ) -> "AlertRequirements":
        for name in require:
            if name not in alerts:
                raise BadInputError(f"--require {name}: no such alert; {suggest(name, alerts)}")
        outcomes = [word.strip() for each in fail_on for word in each.split(",")]
        for word in outcomes:
            if word not in list(AlertOutcome):
                raise BadInputError(f"--fail-on takes {', '.join(AlertOutcome)}, not {word!r}")
        return cls(require, outcomes)

    def unmet_by(self, alert: AlertResult, result: BacktestResult) -> str | None:
        if alert.outcome in self.forbidden:
            return f"--fail-on {alert.outcome}"
        is_met = alert.is_always_caught
        if result.fault_seconds is None:
            is_met = alert.outcome in (AlertOutcome.QUIET, AlertOutcome.SILENT)
        return f"--require {alert.name}" if alert.name in self.names and not is_met else None
