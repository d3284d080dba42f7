"""Provides the service that a soak runs on: the one at --url, or one that the runner launches."""

import subprocess
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass

from tensorsoak_judge.support import BadInputError, FetchError, JudgeError, Note
from tensorsoak_loadgen.scenario.model import POLICIES, ServiceSettings
from tensorsoak_loadgen.target.client import Target
from tensorsoak_loadgen.target.interference import is_used_by_another_client
from tensorsoak_loadgen.target.launch import launched


def settings_at(url: str | None) -> ServiceSettings:
    """The settings that a soak changes on that service, and restores at its end."""
    if not url:
        return ServiceSettings()
    with closing(Target(url, None)) as target:
        try:
            status = target.status()
        except FetchError as error:
            raise BadInputError(f"cannot reach {target.shown_url}: {error}") from None
    if status.get("policy") not in POLICIES:
        raise BadInputError(f"{target.shown_url} is not a tensorsoak service; try `judge` on it")
    return ServiceSettings(policy=status["policy"], seed=status["seed"], rate=status["rate"])


@dataclass
class ServiceManager:
    url: str | None
    token: str | None
    sender: str
    usual: ServiceSettings
    """The service's settings before the soak."""
    serve_command: Sequence[str]
    memory_limits: Sequence[int | None]
    """What each scenario asks for."""

    def __post_init__(self) -> None:
        self._stack = ExitStack()
        self._target = self._connect(self.url) if self.url else None
        self._process: subprocess.Popen[bytes] | None = None

    def target(self, log: Note) -> Target:
        """Returns a service that answers. Raises FetchError if the one at --url does not."""
        if self._target:
            try:
                self._target.status()
                return self._target
            except JudgeError as error:  # A proxy may answer 404 while its service is away.
                if self.url:
                    raise FetchError(f"cannot reach {self._target.shown_url}: {error}") from None
            log("the runner's own service is gone or hangs, so another is started")
        # A reset can only lower the limit, and a scenario without one gets the service's default.
        highest = max(limit or 0 for limit in self.memory_limits)
        target = self._launch(highest if all(self.memory_limits) else None)
        status = target.status()
        self.usual = ServiceSettings(
            seed=status["seed"], rate=status["rate"], memory_limit=status["memory_limit_bytes"]
        )
        return self._launch(highest) if highest > status["memory_limit_bytes"] else target

    @property
    def was_commanded(self) -> bool:
        return bool(self._target and self._target.commands_sent)

    def has_exited(self) -> bool:
        return self._process is not None and self._process.poll() is not None

    def restore(self) -> None:
        """Resets the service at --url to its usual settings, unless another client now uses it."""
        with suppress(JudgeError):
            if self.url and self._target and not is_used_by_another_client(self._target):
                self._target.reset({"policy": self.usual.policy, "seed": self.usual.seed})
                self._target.patch({"rate": self.usual.rate})

    def close(self) -> None:
        self._stack.close()
        self._target = self._process = None

    def _launch(self, memory_limit: int | None) -> Target:
        self.close()
        flags = ["--memory-limit", str(memory_limit)] if memory_limit else []
        url, self._process = self._stack.enter_context(launched([*self.serve_command, *flags]))
        self._target = self._connect(url)
        return self._target

    def _connect(self, url: str) -> Target:
        return self._stack.enter_context(closing(Target(url, self.token, self.sender)))
