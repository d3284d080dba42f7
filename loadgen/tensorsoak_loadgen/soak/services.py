"""The service that a soak's runs take place on: the one at --url, or one of the runner's own."""

import subprocess
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress

from tensorsoak_judge.support import BadInputError, FetchError, JudgeError, Note
from tensorsoak_loadgen.scenario.model import POLICIES, ServiceSettings
from tensorsoak_loadgen.soak.evidence import Plan
from tensorsoak_loadgen.target.client import Target
from tensorsoak_loadgen.target.interference import is_in_other_hands
from tensorsoak_loadgen.target.launch import launched


def settings_at(url: str) -> ServiceSettings:
    """What a soak changes on that service, and puts back at its end."""
    with closing(Target(url, None)) as target:
        try:
            status = target.status()
        except FetchError as error:
            raise BadInputError(f"cannot reach {target.shown_url}: {error}") from None
    if status.get("policy") not in POLICIES:
        raise BadInputError(f"{target.shown_url} is not a tensorsoak service; try `judge` on it")
    return ServiceSettings(policy=status["policy"], seed=status["seed"], rate=status["rate"])


class Host:
    def __init__(self, plans: Sequence[Plan], sender: str, usual: ServiceSettings) -> None:
        """`usual` is how the service at --url was before the soak."""
        self.usual = usual
        self._plans, self._sender = plans, sender
        self._url = plans[0].url
        self._stack = ExitStack()
        self._target: Target | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def target(self, note: Note) -> Target:
        """One that answers. Raises FetchError if the one at --url does not."""
        if not self._url:
            return self._own(note)
        target = self._target = self._target or self._connect(self._url)
        if silence := _why_silent(target):
            raise FetchError(f"cannot reach {target.shown_url}: {silence}")
        return target

    @property
    def was_commanded(self) -> bool:
        return bool(self._target and self._target.commands_sent)

    def has_exited(self) -> bool:
        return self._process is not None and self._process.poll() is not None

    def restore(self) -> None:
        """Resets the service at --url to how it was, unless somebody else is now using it."""
        if self._url:
            target = self._target = self._target or self._connect(self._url)
            with suppress(JudgeError):
                if not is_in_other_hands(target):
                    target.reset({"policy": self.usual.policy, "seed": self.usual.seed})
                    target.patch({"rate": self.usual.rate})

    def close(self) -> None:
        """Stops the runner's own service. `target` would start another."""
        self._stack.close()
        self._target = self._process = None

    def _own(self, note: Note) -> Target:
        if self._target and not _why_silent(self._target):
            return self._target
        if self._target:
            note("the runner's own service is gone or hangs, so another is started")
        limits = [plan.scenario.service.memory_limit or 0 for plan in self._plans]
        # A reset can only lower the limit, and a scenario without one gets the service's default.
        target = self._launch(max(limits) if all(limits) else None)
        status = target.status()
        self.usual = ServiceSettings(
            seed=status["seed"], rate=status["rate"], memory_limit=status["memory_limit_bytes"]
        )
        return self._launch(max(limits)) if max(limits) > status["memory_limit_bytes"] else target

    def _launch(self, memory_limit: int | None) -> Target:
        self.close()
        flags = ["--memory-limit", str(memory_limit)] if memory_limit else []
        command = [*self._plans[0].serve_command, *flags]
        url, self._process = self._stack.enter_context(launched(command))
        self._target = self._connect(url)
        return self._target

    def _connect(self, url: str) -> Target:
        return self._stack.enter_context(closing(Target(url, self._plans[0].token, self._sender)))


def _why_silent(target: Target) -> str | None:
    try:
        target.status()
    except JudgeError as error:  # A proxy may answer 404 while its service is away.
        return str(error)
    return None
