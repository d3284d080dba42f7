"""Performs a scenario's actions, and keeps track of whether each really took effect.

What this knows only scores the run. The verdict never sees it.
"""

from collections import deque
from dataclasses import dataclass
from urllib.parse import quote

from tensorsoak_judge.errors import BadInputError
from tensorsoak_loadgen.scenario import (
    Action,
    Arm,
    Disarm,
    FastForward,
    Jump,
    Patch,
    Scenario,
    Timed,
)
from tensorsoak_loadgen.target import Json, Target

INT32_MAX = 2**31 - 1
# Training spends IDs too, so a fast-forward closes in on its goal by shares.
APPROACH_SHARE = 0.95
CLOSE_ENOUGH_IDS = 5000
FATAL_JUMP_SECONDS = 5


def fault_path(name: str) -> str:
    return f"/v1/faults/{quote(name, safe='').replace('.', '%2E')}"


@dataclass(frozen=True)
class Crossing:
    """A boundary that the counter should reach: 0 from below, or else its maximum."""

    what: str
    from_below_zero: bool
    wraps_before: int

    def has_happened(self, status: Json) -> bool:
        beyond = 0 if self.from_below_zero else INT32_MAX + 1  # wide passes it without a wrap
        return bool(status["wraps"] > self.wraps_before or status["next_id"] >= beyond)


class Timeline:
    def __init__(self, scenario: Scenario, target: Target) -> None:
        self.marks: list[tuple[float, str]] = []
        self.fault_time: float | None = None
        """When the first fault was armed, or the first boundary was crossed."""
        self.patch_time: float | None = None
        self.held_seconds = 0.0
        """The scenario's clock stands still during a fast-forward."""
        self._target = target
        self._waiting = deque(zip(scenario.action_times(), scenario.timeline, strict=True))
        self._forwarding: FastForward | None = None
        self._crossing: Crossing | None = None
        self._fired_when_armed: dict[str, int] = {}
        self._misses: list[str] = []
        self._last_time = 0.0

    @property
    def is_holding(self) -> bool:
        return self._forwarding is not None

    def advance(self, now: float) -> None:
        """Raises FetchError if the target cannot be reached; the next call tries again."""
        self.held_seconds += now - self._last_time if self._forwarding else 0
        self._last_time = now
        if self._forwarding:
            self._go_on_forwarding(self._forwarding, now)
        self._watch_crossing(now)
        while self._waiting and not self._forwarding:
            time, action = self._waiting[0]
            if time > now - self.held_seconds:
                break
            try:
                self._perform(action, now)
            except BadInputError as refusal:
                self._misses.append(str(refusal))
            self._waiting.popleft()

    def settle(self, now: float) -> None:
        """A last look at the target, for what took effect since the last `advance`."""
        self._watch_crossing(now)
        if not self._fired_when_armed:
            return
        for fault in self._target.call("GET", "/v1/faults")["faults"]:
            if fault["fired"] > self._fired_when_armed.get(fault["name"], fault["fired"]):
                del self._fired_when_armed[fault["name"]]

    def note_a_death(self, now: float) -> None:
        """A process that dies just after a jump to a boundary is not there to say it crossed it."""
        if self._crossing and now - self.marks[-1][0] < FATAL_JUMP_SECONDS:
            self._crossing = None
            self._harm_begins(self.marks[-1][0])

    def misses(self) -> list[str]:
        """What the scenario meant to happen, and was not seen to."""
        crossing = [f"{self._crossing.what} never wrapped"] if self._crossing else []
        forwarding = ["the fast-forward did not finish"] if self._forwarding else []
        unfired = [f"{name} never fired" for name in self._fired_when_armed]
        unreached = [f"the run ended before the {each.action}" for _, each in self._waiting]
        return [*self._misses, *crossing, *forwarding, *unfired, *unreached[:1]]

    def _perform(self, action: Action, now: float) -> None:
        call = self._target.call
        body = action.model_dump(
            exclude_none=True, exclude={*Timed.model_fields, "action", "must_wrap"}
        )
        details = ", ".join(f"{key} {value}".removesuffix(".0") for key, value in body.items())
        match action:
            case Jump():
                self._jump(action, body, now)
                label = f"jump: {details}"
            case FastForward():
                status = self._target.status()
                if action.ids is None and status["next_id"] is not None:
                    self._crossing = Crossing("the fast-forward", False, status["wraps"])
                self._forwarding = action if self._forward(action, status) else None
                label = f"fast-forward: {details}"
            case Arm():
                armed = call("PUT", fault_path(action.fault), action.parameters)
                self._fired_when_armed.setdefault(action.fault, armed["fired"])
                self._harm_begins(now)
                label = f"arm {action.fault} ({armed['parameters']['variant']})"
            case Disarm():
                call("DELETE", fault_path(action.fault))
                label = f"disarm {action.fault}"
            case Patch():
                call("PATCH", "/v1/trainer", body)
                self.patch_time = now if self.patch_time is None else self.patch_time
                label = f"patch: {details}"
        self.marks.append((now, label))

    def _jump(self, action: Jump, body: Json, now: float) -> None:
        wraps = self._target.status()["wraps"]
        negative = self._target.call("POST", "/v1/counter", body)["new_next_id"] < 0
        if self._crossing:
            self._misses.append(f"{self._crossing.what} never wrapped")
        self._crossing = None
        if not action.must_wrap or 0 in (action.ids_left, action.seconds_left):
            self._harm_begins(now)
        else:
            self._crossing = Crossing("the jump", negative and action.next_id is not None, wraps)

    def _forward(self, action: FastForward, status: Json) -> bool:
        """Starts it, or its next share. Returns False if there is nothing left to do."""
        ids = action.ids
        if ids is None and status["next_id"] is None:
            ids = 2 ** (status["id_bits"] - 1)  # pool: as many as would wrap a counter
        elif ids is None:
            wide = status["policy"] == "wide"
            to_boundary = INT32_MAX + 1 - status["next_id"] if wide else status["ids_until_wrap"]
            gap = to_boundary - (action.ids_left or 0)
            # Training may have crossed it since the last look, and the gap is then a whole lap.
            if gap < CLOSE_ENOUGH_IDS or not self._crossing or self._crossing.has_happened(status):
                return False
            ids = int(gap * APPROACH_SHARE)
        self._target.call("POST", "/v1/counter/fast-forward", {"ids": ids})
        return True

    def _go_on_forwarding(self, action: FastForward, now: float) -> None:
        status = self._target.status()
        state = (status["fast_forward"] or {}).get("state")
        if state == "running":
            return
        in_shares = action.ids is None and status["next_id"] is not None
        if state == "finished" and in_shares and self._forward(action, status):
            return
        if state not in ("finished", "failed"):
            self._misses.append("the fast-forward was cancelled")
        self._forwarding = None
        self.marks.append((now, "fast-forward ends"))

    def _watch_crossing(self, now: float) -> None:
        if self._crossing and self._crossing.has_happened(self._target.status()):
            self.marks.append((now, "ID 0 again" if self._crossing.from_below_zero else "wrap"))
            self._crossing = None
            self._harm_begins(now)

    def _harm_begins(self, now: float) -> None:
        self.fault_time = now if self.fault_time is None else self.fault_time
