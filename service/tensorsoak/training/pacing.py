"""Holding a rate of handles a second, and measuring it. Callers pass in the time."""

from collections import deque

# A short hold-up by the scheduler is made good. A longer one is not, so there is never a burst.
MAX_ARREARS_SECONDS = 0.1
METER_WINDOW_SECONDS = 2.0
METER_SAMPLE_SECONDS = 0.1


class Pacer:
    def __init__(self, rate: float | None, now: float) -> None:
        self._rate = rate
        self._paid_until = now

    def owed(self, now: float) -> float:
        """How many handles are due. Negative while the trainer is ahead."""
        if self._rate is None:
            return float("inf")
        self._paid_until = max(self._paid_until, now - MAX_ARREARS_SECONDS)
        return (now - self._paid_until) * self._rate

    def pay(self, handles: int) -> None:
        if self._rate is not None:
            self._paid_until += handles / self._rate

    def forgive(self, now: float) -> None:
        """Time in which no step could run is not owed."""
        self._paid_until = max(self._paid_until, now)


class RateMeter:
    def __init__(self, total: int, now: float) -> None:
        self._samples = deque([(now, total)])

    def read(self, total: int, now: float) -> float:
        samples = self._samples
        if now - samples[-1][0] >= METER_SAMPLE_SECONDS:
            samples.append((now, total))
        while len(samples) > 1 and now - samples[1][0] >= METER_WINDOW_SECONDS:
            samples.popleft()
        since, earlier_total = samples[0]
        return (total - earlier_total) / (now - since) if now > since else 0.0
