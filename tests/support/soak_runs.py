"""Soaks whose runs are made by hand, so that tests of their files need no target."""

from unittest.mock import patch

from tensorsoak_loadgen.scenario.loader import LoadedScenario, load_scenario
from tensorsoak_loadgen.soak import runner
from tensorsoak_loadgen.soak.config import SoakConfig
from tensorsoak_loadgen.soak.evidence import ScoredRun
from tensorsoak_loadgen.soak.results import RunOutcome


def loaded(name, like=None, variant=None):
    return LoadedScenario(name, load_scenario(like or name), shortened=False, variant=variant)


def soak_by_hand(scenarios, evidence_under, show=print, **flags):
    """`evidence_under(policy)` is what each run finds. The runs of a scenario called bad fail."""

    def run_entry(attempt, retry_timeout):
        entry = attempt.entry
        if entry.skip_reason:
            return ScoredRun(entry, RunOutcome.NOT_APPLICABLE, entry.skip_reason)
        (entry.folder / "samples.csv").write_text("elapsed_seconds\n")
        outcome = RunOutcome.FAILED if entry.loaded.name == "bad" else RunOutcome.PASSED
        return ScoredRun(entry, outcome, "so it went", evidence_under(entry.policy))

    with patch.object(runner, "run_with_retry", run_entry):
        return runner.run_soak(SoakConfig(scenarios, **flags), print, show)
