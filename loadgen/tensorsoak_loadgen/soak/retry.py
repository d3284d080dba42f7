"""Takes a scenario under one policy to its outcome, going on from an interrupted try if it can."""

import time

from tensorsoak_judge.support import FetchError, format_duration
from tensorsoak_loadgen.soak.attempt import Rehearsal
from tensorsoak_loadgen.soak.evidence import Evidence, Outcome, Run
from tensorsoak_loadgen.soak.scoring import score
from tensorsoak_loadgen.soak.services import Host
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.soak.state.resumption import Resumption, resumption_in
from tensorsoak_loadgen.target.client import Target

PATIENCE_SECONDS = 60
LONG_GAP_SHARE = 0.05
_RETRY_SECONDS = 0.5
_FIRST_RENEWAL_SECONDS = 3


def play(rehearsal: Rehearsal, host: Host, patience: float) -> Run:
    """Raises FetchError if the target cannot be set up within `patience` seconds."""
    plan, policy, note = rehearsal.plan, rehearsal.policy, rehearsal.note
    if skip_reason := plan.scenario.skip_reason(policy, on_program=bool(plan.program)):
        return Run(policy, Outcome.NOT_APPLICABLE, skip_reason, None)
    note(f"{plan.name} under {policy}")
    with rehearsal.interruption.allowed():
        evidence = _rehearse_patiently(rehearsal, host, patience)
    run = Run(policy, *score(evidence), evidence)
    if not (rehearsal.folder and _gap_may_explain(run, plan.scenario.duration)):
        return run
    gap = format_duration(evidence.unwatched_seconds)
    note(f"starting again, since the gap of {gap} may be why it did not pass: {run.reason}")
    folders.set_try_aside(rehearsal.folder)
    return play(rehearsal, host, patience)


def _rehearse_patiently(rehearsal: Rehearsal, host: Host, patience: float) -> Evidence:
    if program := rehearsal.plan.program:
        _earlier_try(rehearsal, None)
        return rehearsal.on_program(program)
    deadline, has_said = time.monotonic() + patience, False
    while True:
        try:
            target = host.target(rehearsal.note)
            return rehearsal.on_service(host, target, _earlier_try(rehearsal, target))
        except FetchError as error:  # It comes only before the first sample.
            if time.monotonic() >= deadline:
                raise
            if not has_said:
                rehearsal.note(f"{error}; trying for up to {format_duration(round(patience))}")
            has_said = True
        time.sleep(_RETRY_SECONDS)


def _earlier_try(rehearsal: Rehearsal, target: Target | None) -> Resumption | None:
    """One that cannot go on is set aside."""
    folder = rehearsal.folder
    if not (folder and folders.holds_a_try(folder)):
        return None
    found: Resumption | str = "its target ended with its runner"
    if target and rehearsal.plan.url:
        found = resumption_in(folder, target)
    if isinstance(found, Resumption):
        folders.remove_results(folder)
        return found
    kept = folders.set_try_aside(folder)
    rehearsal.note(f"starting again, since {found}; the interrupted try is kept in {kept}")
    return None


def _gap_may_explain(run: Run, duration: float) -> bool:
    """The target ran on unwatched, so a leak may have had too long, or a crash hidden its cause."""
    evidence = run.evidence
    if not (evidence and evidence.gaps) or evidence.interrupted or evidence.another_client:
        return False
    if evidence.disturbance:  # A lease may run out just before the first renewal.
        return evidence.seconds - evidence.gaps[-1][1] < _FIRST_RENEWAL_SECONDS
    if evidence.unwatched_seconds <= LONG_GAP_SHARE * duration:
        return False
    # Where nothing was injected, no gap excuses a finding.
    return run.outcome is Outcome.INCONCLUSIVE or (
        run.outcome is Outcome.FAILED and bool(evidence.marks)
    )
