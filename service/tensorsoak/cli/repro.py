"""`tensorsoak repro`"""

import json
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

import typer

from tensorsoak import Policy, Runtime
from tensorsoak.fidelity import programs
from tensorsoak.fidelity.programs import Observation

POOL_NOTE = "no counter to set; ran without the jump"


class Program(StrEnum):
    ROLLOVER = "rollover"
    COLLISION = "collision"


def repro(
    program: Program,
    policy: Annotated[Policy | None, typer.Option(help="Without it, all five.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One object a line.")] = False,
) -> None:
    """Run the smallest program that shows the rollover, or the collision."""
    if as_json:
        for each in [policy] if policy else Policy:
            _print_json(program, each)
    elif policy:
        _print_progress(program, policy)
    else:
        _print_comparison(program)


def _observe(program: Program, policy: Policy) -> Iterator[Observation]:
    with Runtime(policy) as runtime:
        yield from getattr(programs, program)(runtime)


def _print_json(program: Program, policy: Policy) -> None:
    for seen in _observe(program, policy):
        line = {
            "policy": policy,
            **vars(seen),
            "error": seen.error.kind if seen.error else None,
            "message": str(seen.error) if seen.error else None,
            "note": POOL_NOTE if policy is Policy.POOL else None,
        }
        print(json.dumps(line))


def _print_progress(program: Program, policy: Policy) -> None:
    print(f"{program} under {policy}" + (f" ({POOL_NOTE})" if policy is Policy.POOL else ""))
    print(f"{'after':<14}{'logical':>8}{'native':>8}{'live':>8}  error")
    for seen in _observe(program, policy):
        counts = f"{seen.logical:>8}{seen.native:>8}{seen.live:>8}"
        print(f"{seen.label:<14}{counts}  {seen.error or ''}".rstrip())


def _print_comparison(program: Program) -> None:
    print(f"{'policy':<12}{'logical':>8}{'native':>8}{'live':>8}{'errors':>8}  outcome")
    for policy in Policy:
        seen = list(_observe(program, policy))
        last, errors = seen[-1], sum(each.error is not None for each in seen)
        counts = f"{last.logical:>8}{last.native:>8}{last.live:>8}{errors:>8}"
        note = f" ({POOL_NOTE})" if policy is Policy.POOL else ""
        print(f"{policy:<12}{counts}  {_outcome(last)}{note}")


def _outcome(last: Observation) -> str:
    losses = {"leaked": last.native - last.logical, "orphaned": last.live - last.native}
    return ", ".join(f"{count} {how}" for how, count in losses.items() if count) or "clean"
