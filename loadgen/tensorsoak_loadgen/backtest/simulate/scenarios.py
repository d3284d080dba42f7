"""The scenarios that are measured: the user's, cut short, and its control."""

from tensorsoak_loadgen.scenario.model import (
    HARMED_BY_A_WRAP,
    Action,
    ArmAction,
    FastForwardAction,
    JumpAction,
    PatchAction,
    Policy,
    Scenario,
)

HEALTHY_SECONDS = 2.0
SHORTEST_TAIL_SECONDS = 6.0
# A fault's slope may change, as when a cache fills, so it is measured for up to this long.
LONGEST_TAIL_SECONDS = 30.0
_RUN_UP_IDS = 2000


def is_about_the_counter(scenario: Scenario) -> bool:
    service = scenario.service
    moves = any(isinstance(action, JumpAction | FastForwardAction) for action in scenario.timeline)
    return moves or service.start_id is not None or (service.id_bits or 32) < 32


def shortened(scenario: Scenario, policy: Policy) -> Scenario:
    """Without the waits that a projection puts back: the first, the last, and the counter's."""
    timed = list(zip(scenario.action_times(), scenario.timeline, strict=True))
    if (start_id := scenario.service.start_id) is not None:
        # As a jump, so that a healthy stretch is measured before it.
        timed.insert(0, (0, JumpAction(action="jump", at=0, next_id=start_id, must_wrap=False)))
    if policy == "pool":  # it has no counter to age
        timed = [each for each in timed if not isinstance(each[1], FastForwardAction)]
    first, last = (timed[0][0], timed[-1][0]) if timed else (0, 0)
    actions = [_at(time - first + HEALTHY_SECONDS, _as_jump(action)) for time, action in timed]
    if actions and isinstance(final := actions[-1], JumpAction) and final.next_id is None:
        actions[-1] = _at(final.at or 0, _jump_to_boundary(scenario, from_below_zero=False))
    longest = LONGEST_TAIL_SECONDS if scenario.arms_a_fault else SHORTEST_TAIL_SECONDS
    tail = min(max(scenario.duration - last, SHORTEST_TAIL_SECONDS), longest)
    return scenario.model_copy(
        update={
            "service": scenario.service.model_copy(update={"policy": policy, "start_id": None}),
            "timeline": actions,
            "duration": last - first + HEALTHY_SECONDS + tail,
        }
    )


def with_next_boundary(scenario: Scenario, from_below_zero: bool) -> Scenario:
    """It goes on to the counter's wrap, or to its return to 0."""
    jump = _at(scenario.duration, _jump_to_boundary(scenario, from_below_zero))
    return scenario.model_copy(
        update={
            "timeline": [*scenario.timeline, jump],
            "duration": scenario.duration + SHORTEST_TAIL_SECONDS,
        }
    )


def cured(scenario: Scenario) -> Scenario:
    """Each fault in its fixed variant, and the fixed policy if the counter is what goes wrong."""
    service, about_the_counter = scenario.service, is_about_the_counter(scenario)
    if about_the_counter and service.policy in HARMED_BY_A_WRAP:
        service = service.model_copy(update={"policy": "fixed"})

    def cure(action: Action) -> Action:
        if isinstance(action, ArmAction):
            parameters = action.parameters | {"variant": "fixed"}
            return action.model_copy(update={"parameters": parameters})
        if isinstance(action, PatchAction) and action.policy and about_the_counter:
            return action.model_copy(update={"policy": "fixed"})
        return action

    timeline = list(map(cure, scenario.timeline))
    return scenario.model_copy(update={"service": service, "timeline": timeline})


def _at(time: float, action: Action) -> Action:
    return action.model_copy(update={"at": time, "after": None, "before_end": None})


def _as_jump(action: Action) -> Action:
    if isinstance(action, FastForwardAction) and action.ids_left is not None:
        return JumpAction(action="jump", at=0, ids_left=action.ids_left)
    return action


def _jump_to_boundary(scenario: Scenario, from_below_zero: bool) -> JumpAction:
    ids = min(_RUN_UP_IDS, 2 ** (scenario.service.id_bits or 32) // 8)
    if from_below_zero:
        return JumpAction(action="jump", at=0, next_id=-ids)
    return JumpAction(action="jump", at=0, ids_left=ids)
