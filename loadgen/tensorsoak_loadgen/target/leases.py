"""Faults that stay armed only while the runner lives."""

import math
import time
from contextlib import suppress

from tensorsoak_judge.support import BadInputError, JudgeError
from tensorsoak_loadgen.target.client import EXPIRY, Json, Target

# Long enough for a few requests that time out, or for a container to be started again.
LEASE_SECONDS = 30.0
RENEWALS_IN_A_LEASE = 10


class Leases:
    def __init__(
        self, target: Target, armed: dict[str, Json], seconds: float = LEASE_SECONDS
    ) -> None:
        """`armed` has the parameters of each fault to renew, and is kept up to date."""
        self._target, self._armed, self._seconds = target, armed, seconds
        self._renewed_at = -math.inf

    def arm(self, fault: str, parameters: Json) -> Json:
        try:
            answer = self._target.arm(fault, parameters, self._seconds)
        except BadInputError as refusal:
            if EXPIRY not in str(refusal):
                raise
            # Release 0.1.0 has no expiry, and there a renewal would start the fault again.
            return self._target.arm(fault, parameters)
        self._armed[fault] = parameters
        return answer

    def disarm(self, fault: str) -> None:
        self._armed.pop(fault, None)
        self._target.disarm(fault)

    def renew(self) -> None:
        """Renews the leases if that is due. A renewal that fails is retried at the next call."""
        if (now := time.monotonic()) - self._renewed_at < self._seconds / RENEWALS_IN_A_LEASE:
            return
        with suppress(JudgeError):
            for fault, parameters in self._armed.items():
                self._target.arm(fault, parameters, self._seconds)
            self._renewed_at = now
