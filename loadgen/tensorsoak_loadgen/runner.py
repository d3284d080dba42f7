"""A soak: the scenario under each policy in turn, with its target and its files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import product
from pathlib import Path

from tensorsoak_judge.errors import BadInputError, FetchError
from tensorsoak_judge.output import claim_folder
from tensorsoak_judge.probes.progress import Interruption
from tensorsoak_judge.recording import Note
from tensorsoak_judge.report.files import REPORT, SAMPLES
from tensorsoak_loadgen import program, results
from tensorsoak_loadgen.launch import launched
from tensorsoak_loadgen.record import Outcome, Plan, Run
from tensorsoak_loadgen.rehearsal import rehearse, rehearse_on_program
from tensorsoak_loadgen.scenario import POLICIES, Policy, Scenario
from tensorsoak_loadgen.scoring import score
from tensorsoak_loadgen.target import Json, Target


def soak(plan: Plan, note: Note, on_run: Callable[[Run], None]) -> list[Run]:
    before = _look_at(plan.url, plan.token) if plan.url else None
    usual = plan.scenario.service.policy or (before["policy"] if before else POLICIES[0])
    policies = plan.policies or [program.own_policy(plan.scenario) if plan.program else usual]
    folders = _claim_folders(plan, policies)
    compared = plan.out if len(policies) > 1 else None
    runs: list[Run] = []
    with Interruption() as interruption:
        for policy in policies:
            try:
                interruption.held = False
                run = _run(plan, policy, folders[policy], before, interruption, note)
                interruption.held = True
            except (KeyboardInterrupt, FetchError) as error:
                if not runs and isinstance(error, FetchError):
                    raise BadInputError(f"the target cannot be set up: {error}") from None
                run = Run(
                    policy, Outcome.INCONCLUSIVE, f"not run: {str(error) or 'interrupted'}", None
                )
            runs.append(run)
            on_run(run)  # first, so that a full disk does not lose the verdict
            if folder := folders[policy]:
                results.write_run(folder, plan, run)
                if run.evidence:
                    note(f"the report is {folder / REPORT}")
            if compared:  # after each, so that a kill leaves a list of the folders
                results.write_comparison(compared, plan, [*runs, *_not_run(policies[len(runs) :])])
            if interruption.requested:
                break
        if compared:
            note(f"the report that compares them is {compared / REPORT}")
    return [*runs, *_not_run(policies[len(runs) :])]


def _not_run(policies: Sequence[Policy]) -> list[Run]:
    return [Run(policy, Outcome.INCONCLUSIVE, "not run", None) for policy in policies]


def _look_at(url: str, token: str | None) -> Json:
    with closing(Target(url, token)) as target:
        try:
            status = target.status()
        except FetchError as error:
            raise BadInputError(f"cannot reach {target.shown_url}: {error}") from None
    if status.get("policy") not in POLICIES:
        raise BadInputError(f"{target.shown_url} is not a tensorsoak service; try `judge` on it")
    return status


def _claim_folders(plan: Plan, policies: Sequence[Policy]) -> dict[Policy, Path | None]:
    if not plan.out:
        return dict.fromkeys(policies)
    folders = {policy: plan.out / policy if len(policies) > 1 else plan.out for policy in policies}
    claimed = dict.fromkeys([plan.out, *folders.values()])
    for folder in claimed:
        claim_folder(folder, results.NAMES, plan.overwrite)
    earlier = [plan.out / policy for policy in results.policies_compared_in(plan.out)]
    stale = [folder for folder in earlier if folder not in claimed and folder.is_dir()]
    for folder in stale:
        claim_folder(folder, results.NAMES, plan.overwrite)
    for folder, name in product([*stale, *claimed], results.NAMES):
        (folder / name).unlink(missing_ok=True)  # or an earlier run's would pass for this one's
    for folder in stale:
        with suppress(OSError):  # It stays if it holds anything else.
            folder.rmdir()
    return dict(folders)


def _run(
    plan: Plan,
    policy: Policy,
    folder: Path | None,
    before: Json | None,
    interruption: Interruption,
    note: Note,
) -> Run:
    obstacle_of = program.obstacle if plan.program else Scenario.obstacle
    if obstacle := obstacle_of(plan.scenario, policy):
        return Run(policy, Outcome.NOT_APPLICABLE, obstacle, None)
    note(f"{plan.name} under {policy}")
    samples, outcome = folder and folder / SAMPLES, None
    if plan.program:
        evidence = rehearse_on_program(plan, plan.program, policy, samples, interruption, note)
        return Run(policy, *score(evidence), evidence)
    with _target(plan) as (target, has_exited):
        try:
            evidence = rehearse(plan, policy, target, has_exited, samples, interruption, note)
            outcome, reason = score(evidence)
        finally:
            if before and outcome is not Outcome.FAILED:  # a surprise is left to be looked at
                _restore(target, before)
    return Run(policy, outcome, reason, evidence)


def _restore(target: Target, before: Json) -> None:
    with suppress(FetchError):
        target.call("POST", "/v1/reset", {key: before[key] for key in ("policy", "seed")})
        target.call("PATCH", "/v1/trainer", {"rate": before["rate"]})


@contextmanager
def _target(plan: Plan) -> Iterator[tuple[Target, Callable[[], bool]]]:
    with ExitStack() as stack:
        url, process = plan.url, None
        if not url:
            limit = plan.scenario.service.memory_limit
            flags = ["--memory-limit", str(limit)] if limit else []
            url, process = stack.enter_context(launched([*plan.serve_command, *flags]))
        target = stack.enter_context(closing(Target(url, plan.token)))
        yield target, lambda: process is not None and process.poll() is not None
