"""Reads back what an earlier soak wrote, in this release or the first."""

import json
from pathlib import Path

from tensorsoak_judge.report import RESULT
from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.scenario.model import POLICIES, Policy
from tensorsoak_loadgen.soak.evidence import Outcome, Plan, Run
from tensorsoak_loadgen.soak.state.manifest import difference
from tensorsoak_loadgen.target.client import Json


def result_in(folder: Path) -> Json | None:
    try:
        result = json.loads((folder / RESULT).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return result if isinstance(result, dict) else None


def finished_run(result: Json | None) -> Run | None:
    result = result or {}
    match result:
        case {"policy": policy, "outcome": outcome, "reason": str(reason)} if (
            policy in POLICIES and outcome in list(Outcome)
        ):
            if result.get("interrupted") is False or outcome == Outcome.NOT_APPLICABLE:
                return Run(policy, Outcome(outcome), reason, None, stored=result)
    return None


def finished_runs_in(out: Path) -> list[Run] | None:
    """Of a soak of one scenario, if it ran to its end under every policy."""
    result = result_in(out) or {}
    listed = result.get("runs", [result])
    runs = list(map(finished_run, listed)) if isinstance(listed, list) else []
    return list(filter(None, runs)) if runs and all(runs) else None


def policies_compared_in(out: Path) -> list[Policy]:
    """Those that an earlier soak gave a folder there. No other folder is known to be ours."""
    try:
        runs = (result_in(out) or {})["runs"]
        return [policy for policy in POLICIES if any(run["policy"] == policy for run in runs)]
    except (KeyError, TypeError):
        return []


def check_same_plan(out: Path, runs: list[Run], plan: Plan) -> None:
    """For a folder without a manifest, as far as its results can tell."""
    if plan.program:
        raise other_soak(out, "its target: it ran on the simulator, not on a program")
    for run in runs:
        assert run.stored
        then = {"the scenarios": run.stored.get("scenario"), "--variant": run.stored.get("variant")}
        now: Json = {"the scenarios": plan.name, "--variant": plan.variant}
        if duration := run.stored.get("settings", {}).get("duration_seconds"):
            then["the duration"], now["the duration"] = float(duration), plan.scenario.duration
        if plan.policies or len(runs) > 1:
            then["--policy"], now["--policy"] = [each.policy for each in runs], list(plan.policies)
        if differs := difference(then, now):
            raise other_soak(out, differs)


def other_soak(out: Path, differs: str) -> BadInputError:
    return BadInputError(f"--resume: the soak in {out} differs in {differs}")
