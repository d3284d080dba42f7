"""What comes before a run's first sample: checking its actions, and resetting the target."""

from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.scenario.model import (
    ArmAction,
    DisarmAction,
    JumpAction,
    Policy,
    Scenario,
    ServiceSettings,
)
from tensorsoak_loadgen.target.client import EXPIRY, Json, Target
from tensorsoak_loadgen.target.leases import Leases

_AS_IT_IS = ServiceSettings()


def try_the_faults(scenario: Scenario, target: Target) -> None:
    """A misspelt fault or parameter is refused now, and not ten hours into the run."""
    known, leases = target.times_fired(), Leases(target, {})
    for number, action in enumerate(scenario.timeline, 1):
        if isinstance(action, ArmAction | DisarmAction) and action.fault not in known:
            raise BadInputError(
                f"timeline {number}: no fault is called {action.fault!r};"
                f" there are {', '.join(known)}"
            )
        if isinstance(action, ArmAction) and action.parameters:
            if EXPIRY in action.parameters:
                raise BadInputError(f"timeline {number}: in place of {EXPIRY}, add a disarm")
            if target.status()["failure"]:
                target.reset({})
            leases.arm(action.fault, action.parameters)
            leases.disarm(action.fault)


def check_the_jumps(scenario: Scenario, status: Json) -> None:
    wide = status["policy"] == "wide"
    space = 2 ** (32 if wide else status["id_bits"])
    rate = 0 if status["rate"] == "max" else status["rate"]
    for number, jump in enumerate(scenario.timeline, 1):
        if isinstance(jump, JumpAction) and (
            (jump.ids_left or (jump.seconds_left or 0) * rate) > space
            or not (wide or -space // 2 <= (jump.next_id or 0) < space // 2)
        ):
            raise BadInputError(f"timeline {number}: the jump is outside a space of {space:,} IDs")


def start_afresh(
    scenario: Scenario, policy: Policy, target: Target, usual: ServiceSettings = _AS_IT_IS
) -> Json:
    """Resets the target. A setting that the scenario leaves out is taken from `usual`."""
    settings = usual.model_copy(update=scenario.service.model_dump(exclude_none=True))
    fresh = settings.model_dump(include={"seed", "start_id", "id_bits"})
    fresh |= {"policy": policy, "memory_limit_bytes": settings.memory_limit}
    if settings.rate:
        target.patch({"rate": settings.rate})
    status = target.reset(fresh)
    check_the_jumps(scenario, status)
    return status
