"""Performs a scenario's actions, and keeps track of whether each really took effect.

What the timeline knows is used only to score the run. The verdict never sees it.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.scenario.model import (
    Action,
    ArmAction,
    DisarmAction,
    FastForwardAction,
    JumpAction,
    PatchAction,
    Scenario,
    Timed,
)
from tensorsoak_loadgen.target.client import Json, Target
from tensorsoak_loadgen.target.leases import Leases

INT32_MAX = 2**31 - 1
# Training uses IDs too, so a fast-forward nears its goal in parts, each this share of the rest.
APPROACH_SHARE = 0.95
CLOSE_ENOUGH_IDS = 5000
FATAL_JUMP_SECONDS = 5


@dataclass(frozen=True)
class Crossing:
    """A boundary that the counter should reach: 0 from below, or else its maximum."""

    what: str
    from_below_zero: bool
    wraps_before: int

    def has_happened(self, status: Json) -> bool:
        beyond = 0 if self.from_below_zero else INT32_MAX + 1  # wide passes it without a wrap
        return bool(status["wraps"] > self.wraps_before or status["next_id"] >= beyond)


@dataclass
class TimelinePosition:
    """How far a timeline has come. A resumed run goes on from it."""

    key: str = field(default_factory=lambda: secrets.token_hex(8))
    """The prefix of the Idempotency-Key of each POST."""
    performed: int = 0
    shares: int = 0
    """How many parts of fast-forwards have been sent."""
    before_command: Json | None = None
    """What the target showed before the command under way, which may yet be sent again."""
    command_time: float | None = None
    """When that command was first sent."""
    annotations: Annotated[list[tuple[float, str]], Field(alias="marks")] = field(
        default_factory=list
    )
    fault_time: float | None = None
    """When the first fault was armed, or the first boundary was crossed."""
    patch_time: float | None = None
    held_seconds: float = 0.0
    forwarding_since: float | None = None
    crossing: Crossing | None = None
    fired_when_armed: dict[str, int] = field(default_factory=dict)
    misses: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """The service's own warnings about jumps."""


class Timeline:
    def __init__(
        self,
        scenario: Scenario,
        target: Target,
        position: TimelinePosition | None = None,
        leases: Leases | None = None,
        save: Callable[[], None] = lambda: None,
    ) -> None:
        """`save` stores the position. Without `leases`, faults never expire."""
        self.position = position or TimelinePosition()
        self._target, self._leases, self.save = target, leases, save
        self._actions = list(zip(scenario.action_times(), scenario.timeline, strict=True))
        self.duration, self._now = scenario.duration, 0.0

    @property
    def annotations(self) -> list[tuple[float, str]]:
        return self.position.annotations

    @property
    def has_acted(self) -> bool:
        return bool(self.annotations) or self.position.before_command is not None

    @property
    def is_holding(self) -> bool:
        return self.position.forwarding_since is not None

    @property
    def held_seconds(self) -> float:
        """The scenario's clock stands still during a fast-forward, and while no runner is there."""
        since = self.position.forwarding_since
        return self.position.held_seconds + (0 if since is None else self._now - since)

    def skip_gap(self, start: float, end: float) -> None:
        self._now = end
        self.position.held_seconds += 0 if self.is_holding else end - start

    def advance(self, now: float) -> None:
        """Raises FetchError if the target cannot be reached; the next call tries again."""
        at, self._now = self.position, now
        if self._leases:
            self._leases.renew()
        if self.is_holding:
            self._continue_forwarding(now)
        self._watch_crossing(now)
        while at.performed < len(self._actions) and not self.is_holding:
            time, action = self._actions[at.performed]
            if time > now - self.held_seconds and at.before_command is None:
                break
            try:
                self._perform(action, now)
            except BadInputError as refusal:
                at.misses.append(str(refusal))
            at.performed, at.before_command = at.performed + 1, None
            self.save()

    def settle(self, now: float) -> None:
        """Checks the target once more, for what has taken effect since the last `advance`."""
        self._watch_crossing(now)
        if unfired := self.position.fired_when_armed:
            for name, fired in self._target.times_fired().items():
                if fired > unfired.get(name, fired):
                    del unfired[name]

    def record_death(self, now: float) -> None:
        """A process that dies just after a jump to a boundary is taken to have crossed it."""
        if self.position.crossing and now - self.annotations[-1][0] < FATAL_JUMP_SECONDS:
            self.position.crossing = None
            self._record_fault(self.annotations[-1][0])

    def misses(self) -> list[str]:
        """What the scenario meant to happen, and was not seen to."""
        at = self.position
        crossing = [f"{at.crossing.what} never wrapped"] if at.crossing else []
        forwarding = ["the fast-forward did not finish"] if self.is_holding else []
        unfired = [f"{name} never fired" for name in at.fired_when_armed]
        unreached = [
            f"the run ended before the {action.action}"
            for _, action in self._actions[at.performed :][:1]
        ]
        return [*at.misses, *crossing, *forwarding, *unfired, *unreached]

    def _before_command(self, read: Callable[[], Json]) -> Json:
        """Saves what `read` returns, so that a command that is sent again has the same start."""
        if self.position.before_command is None:
            self.position.before_command, self.position.command_time = read(), self._now
            self.save()
        return self.position.before_command

    def _perform(self, action: Action, now: float) -> None:
        at, target = self.position, self._target
        body = action.model_dump(
            exclude_none=True, exclude={*Timed.model_fields, "action", "must_wrap"}
        )
        details = ", ".join(f"{key} {value}".removesuffix(".0") for key, value in body.items())
        match action:
            case JumpAction():
                now = self._jump(action, body, now)
                label = f"jump: {details}"
            case FastForwardAction():
                status = self._before_command(target.status)
                if action.ids is None and status["next_id"] is not None:
                    at.crossing = Crossing("the fast-forward", False, status["wraps"])
                at.forwarding_since = now if self._forward(action, status) else None
                label = f"fast-forward: {details}"
            case ArmAction():
                fired = self._before_command(target.times_fired)
                armed = (self._leases or target).arm(action.fault, action.parameters)
                at.fired_when_armed.setdefault(action.fault, fired[action.fault])
                self._record_fault(now)
                label = f"arm {action.fault} ({armed['parameters']['variant']})"
            case DisarmAction():
                (self._leases or target).disarm(action.fault)
                label = f"disarm {action.fault}"
            case PatchAction():
                target.patch(body)
                at.patch_time = now if at.patch_time is None else at.patch_time
                label = f"patch: {details}"
        self.annotations.append((now, label))

    def _jump(self, action: JumpAction, body: Json, now: float) -> float:
        """Returns when the jump was made, which is before `now` if its first answer was lost."""
        at = self.position
        wraps = self._before_command(self._target.status)["wraps"]
        jumped = self._target.jump(body, key=f"{at.key}-jump-{at.performed}")
        if self._target.was_replayed and at.command_time is not None:
            now = at.command_time
        if warning := jumped.get("warning"):
            at.warnings.append(f"the service warns of the jump at {now:.1f} s: {warning}")
        if at.crossing:
            at.misses.append(f"{at.crossing.what} never wrapped")
        at.crossing = None
        if not action.must_wrap or 0 in (action.ids_left, action.seconds_left):
            self._record_fault(now)
        else:
            from_below_zero = jumped["new_next_id"] < 0 and action.next_id is not None
            at.crossing = Crossing("the jump", from_below_zero, wraps)
        return now

    def _forward(self, action: FastForwardAction, status: Json) -> bool:
        """Sends the next part of a fast-forward. Returns False if nothing is left to send."""
        at, ids = self.position, action.ids
        if ids is None and status["next_id"] is None:
            ids = 2 ** (status["id_bits"] - 1)  # pool: as many as would wrap a counter
        elif ids is None:
            wide = status["policy"] == "wide"
            to_boundary = INT32_MAX + 1 - status["next_id"] if wide else status["ids_until_wrap"]
            gap = to_boundary - (action.ids_left or 0)
            # If training has crossed the boundary meanwhile, `gap` is a whole lap too long.
            if gap < CLOSE_ENOUGH_IDS or not at.crossing or at.crossing.has_happened(status):
                return False
            ids = int(gap * APPROACH_SHARE)
        self._target.fast_forward(ids, key=f"{at.key}-forward-{at.shares}")
        at.shares += 1
        return True

    def _continue_forwarding(self, now: float) -> None:
        at, (_, action) = self.position, self._actions[self.position.performed - 1]
        assert isinstance(action, FastForwardAction)
        status = at.before_command or self._target.status()
        state = (status["fast_forward"] or {}).get("state")
        if state == "running":
            return
        in_shares = action.ids is None and status["next_id"] is not None
        goes_on = (
            state == "finished"
            and in_shares
            and self._forward(action, self._before_command(lambda: status))
        )
        at.before_command = None
        if goes_on:
            return
        if state not in ("finished", "failed"):
            at.misses.append("the fast-forward was cancelled")
        at.held_seconds, at.forwarding_since = self.held_seconds, None
        self.annotations.append((now, "fast-forward ends"))

    def _watch_crossing(self, now: float) -> None:
        if (crossing := self.position.crossing) and crossing.has_happened(self._target.status()):
            self.annotations.append((now, "ID 0 again" if crossing.from_below_zero else "wrap"))
            self.position.crossing = None
            self._record_fault(now)

    def _record_fault(self, now: float) -> None:
        if self.position.fault_time is None:
            self.position.fault_time = now
