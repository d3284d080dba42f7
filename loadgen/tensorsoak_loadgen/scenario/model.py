"""What a scenario holds. docs/soak.md describes the file."""

import difflib
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from tensorsoak_judge.support import parse_duration, parse_size
from tensorsoak_judge.verdict import Kind, Verdict

Policy = Literal["legacy", "workaround", "fixed", "pool", "wide"]
POLICIES: tuple[Policy, ...] = get_args(Policy)
PATCHABLE = POLICIES[:3]
HARMED_BY_A_WRAP: tuple[Policy, ...] = ("legacy", "workaround")
FailureKind = Literal[
    "out_of_memory",
    "ids_exhausted",
    "read_unknown_id",
    "delete_unknown_id",
    "input_unknown_id",
    "kernel",
    "buffer_overrun",
    "function_not_found",
    "disposed",
    "internal",
]
MAX_SECONDS = 366 * 86400


def _written(parse: Callable[[str], float]) -> BeforeValidator:
    return BeforeValidator(lambda given: parse(given) if isinstance(given, str) else given)


Seconds = Annotated[float, Field(ge=0, le=MAX_SECONDS), _written(parse_duration)]
Size = Annotated[int, Field(ge=2**20, le=2**60), _written(parse_size)]
Rate = Annotated[float, Field(ge=1, le=1e9)] | Literal["max"]
Id = Annotated[int, Field(gt=-(2**63), lt=2**63)]
KindName = Annotated[Kind, Field(strict=False)]


class ScenarioSection(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_a_misspelt_key(cls, given: Any) -> Any:
        known = list(cls.model_fields)
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                near = difflib.get_close_matches(key, known, n=1)
                hint = f"did you mean {near[0]!r}?" if near else f"it takes {', '.join(known)}"
                raise ValueError(f"unknown key {key!r}; {hint}")
        return given

    def require_one_of(self, *names: str) -> None:
        if sum(getattr(self, name) is not None for name in names) != 1:
            raise ValueError(f"give exactly one of {', '.join(names)}")


class ServiceSettings(ScenarioSection):
    """What is left out stays as the service has it."""

    policy: Policy | None = None
    rate: Rate | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    start_id: Id | None = None
    id_bits: Annotated[int, Field(ge=8, le=32)] | None = None
    memory_limit: Size | None = None


class Timed(ScenarioSection):
    at: Seconds | None = None
    """From the start. It scales with the duration."""
    after: Seconds | None = None
    """From the action before. It does not scale."""
    before_end: Seconds | None = None

    @model_validator(mode="after")
    def _has_one_time(self) -> Self:
        self.require_one_of("at", "after", "before_end")
        return self


class JumpAction(Timed):
    action: Literal["jump"]
    next_id: Id | None = None
    ids_left: Annotated[int, Field(ge=0, le=2**32)] | None = None
    seconds_left: Seconds | None = None
    must_wrap: bool = True

    @model_validator(mode="after")
    def _has_one_goal(self) -> Self:
        self.require_one_of("next_id", "ids_left", "seconds_left")
        return self


class FastForwardAction(Timed):
    action: Literal["fast_forward"]
    ids: Annotated[int, Field(ge=1, le=2**53)] | None = None
    ids_left: Annotated[int, Field(ge=0, le=2**31)] | None = None

    @model_validator(mode="after")
    def _has_one_goal(self) -> Self:
        self.require_one_of("ids", "ids_left")
        return self


class ArmAction(Timed):
    action: Literal["arm"]
    fault: str
    parameters: dict[str, str | int] = {}


class DisarmAction(Timed):
    action: Literal["disarm"]
    fault: str


class PatchAction(Timed):
    action: Literal["patch"]
    policy: Literal["legacy", "workaround", "fixed"] | None = None
    rate: Rate | None = None
    paused: bool | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if (self.policy, self.rate, self.paused) == (None, None, None):
            raise ValueError("give policy, rate or paused")
        return self


Action = JumpAction | FastForwardAction | ArmAction | DisarmAction | PatchAction


class Expectation(ScenarioSection):
    verdict: Literal["clean", "leak", "failed"] = "clean"
    diagnosis: KindName | None = None
    also: list[KindName] = []
    failure: FailureKind | None = None
    before_patch: KindName | None = None
    alerts: list[str] = []
    tolerate: list[str] = []

    @model_validator(mode="after")
    def _can_happen(self) -> Self:
        fatal = self.diagnosis in (Kind.CRASH, Kind.STALL)
        implied = Verdict.FAILED if fatal else Verdict.LEAK
        if self.diagnosis and self.verdict != implied:
            raise ValueError(f'the diagnosis {self.diagnosis} goes with verdict = "{implied}"')
        return self


class Expectations(ScenarioSection):
    default: Expectation = Expectation()
    cured: Expectation = Expectation()
    """Under a variant other than broken."""
    legacy: Expectation | None = None
    workaround: Expectation | None = None
    fixed: Expectation | None = None
    pool: Expectation | None = None
    wide: Expectation | None = None


class Scenario(ScenarioSection):
    format: Literal[1] = 1
    description: str = ""
    duration: Annotated[Seconds, Field(ge=1)]
    alert_within: Seconds = 60
    service: ServiceSettings = ServiceSettings()
    timeline: list[Annotated[Action, Field(discriminator="action")]] = []
    expect: Expectations = Expectations()

    @model_validator(mode="after")
    def _timeline_is_in_order(self) -> Self:
        times = self.action_times()
        for number, (before, time) in enumerate(zip([0, *times], times, strict=False), 1):
            if time < before:
                raise ValueError(f"timeline {number} is at {time:g} s, before the one above it")
            if time >= self.duration:
                raise ValueError(
                    f"timeline {number} is at {time:g} s, and the run ends at {self.duration:g} s"
                )
        return self

    @property
    def arms_a_fault(self) -> bool:
        return any(isinstance(action, ArmAction) for action in self.timeline)

    def action_times(self) -> list[float]:
        times = [0.0]
        for action in self.timeline:
            if action.before_end is not None:
                times.append(max(0, self.duration - action.before_end))
            else:
                times.append(times[-1] + (action.after or 0) if action.at is None else action.at)
        return times[1:]

    def expectation(self, policy: Policy, variant: str | None) -> Expectation:
        if variant not in (None, "broken"):
            return self.expect.cured
        own: Expectation | None = getattr(self.expect, policy)
        return own or self.expect.default

    def final_policy(self, policy: Policy) -> Policy:
        """The policy in force at the end of a run that starts under `policy`."""
        patches = [one.policy for one in self.timeline if isinstance(one, PatchAction)]
        return next(filter(None, reversed(patches)), policy)

    def skip_reason(self, policy: Policy, on_program: bool = False) -> str | None:
        """Why the scenario does not apply to the policy, or to a real tfjs-node program."""
        if on_program:
            return self._skip_reason_on_program(policy)
        jumps = any(isinstance(action, JumpAction) for action in self.timeline)
        if policy == "pool" and (jumps or self.service.start_id is not None):
            return "pool has no counter to jump"
        patches = any(isinstance(action, PatchAction) and action.policy for action in self.timeline)
        return f"{policy} cannot be hot-patched" if patches and policy not in PATCHABLE else None

    def _skip_reason_on_program(self, policy: Policy) -> str | None:
        if policy not in ("legacy", "fixed"):
            return (
                f"{policy} needs the simulator; a program runs as it is (legacy) or cured (fixed)"
            )
        needs: list[str] = [
            each.action for each in self.timeline if not isinstance(each, JumpAction)
        ]
        needs += self.service.model_dump(exclude_none=True, exclude={"policy"})
        return f"its {needs[0]} needs the simulator" if needs else None
