"""Reads the target's events to find what happened to a run from outside."""

from tensorsoak_loadgen.target.client import Json, Target

# The kinds of event that only a command causes, on a service that does not name its clients.
_COMMANDED = ("jump", "fault", "patch", "reset")


class InterferenceDetector:
    def __init__(self, target: Target, sequence: int) -> None:
        self.sequence = sequence
        """The number of the last event that was read."""
        self.disturbance: str | None = None
        """The first interference that was found, in words."""
        self.saw_another_client = False
        self._target = target
        self._commands_sent = target.commands_sent
        self._has_failed = False

    def poll(self) -> None:
        """Raises FetchError if the target cannot be reached; the next call catches up."""
        events = self._target.events(self.sequence)
        has_sent = self._target.commands_sent != self._commands_sent
        self._commands_sent = self._target.commands_sent
        for event in events:
            found = self._disturbance_in(event, has_sent)
            self.disturbance, self.sequence = self.disturbance or found, event["sequence"]

    def _disturbance_in(self, event: Json, has_sent: bool) -> str | None:
        kind, message, client = event["kind"], event["message"], event.get("client")
        unexplained = "client" not in event and kind in _COMMANDED and not has_sent
        if unexplained or client not in (None, self._target.sender):
            self.saw_another_client = True
            who = f"the client {client!r}" if client else "another client"
            return f"a command from {who} disturbed the run ({kind}: {message})"
        if kind == "reset":
            return "the target was reset"
        if event["sequence"] != self.sequence + 1:
            return "the target's log lost events, so another client's command may have gone unseen"
        self._has_failed |= kind == "failure"
        # A trainer that has failed refuses renewals, and its faults no longer matter.
        if kind == "fault" and "client" in event and client is None and not self._has_failed:
            return f"a fault expired before the runner could renew it ({message})"
        return None


def own_reset(target: Target) -> Json | None:
    """The event of the runner's latest reset, if the log still has it."""
    resets = [event for event in target.events() if event["kind"] == "reset"]
    return next(
        (e for e in reversed(resets) if e.get("client", target.sender) == target.sender), None
    )


def is_used_by_another_client(target: Target) -> bool:
    """Whether the latest command came from another client."""
    clients = [event["client"] for event in target.events() if event.get("client") is not None]
    return bool(clients) and clients[-1] != target.sender
