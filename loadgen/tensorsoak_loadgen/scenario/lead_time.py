"""Whether an alert came in time. The drill and the backtest both answer in these words."""

from enum import StrEnum


class AlertOutcome(StrEnum):
    CAUGHT = "caught"
    LATE = "late"
    SILENT = "silent"
    NOISY = "noisy"
    """It fires without the fault too."""
    QUIET = "quiet"
    """It never fires, over a history with no failure to catch."""
    NO_DATA = "no_data"
    """A series that it needs does not exist."""


def lead_seconds(fired: float | None, crash: float | None) -> float | None:
    """How long before the crash it fired; negative after it."""
    return None if fired is None or crash is None else crash - fired


def timeliness(fired: float | None, crash: float | None, min_lead: float = 0) -> AlertOutcome:
    """`caught`, `late` or `silent`. The times are seconds on one clock, or None for never."""
    if fired is None:
        return AlertOutcome.SILENT
    if crash is None or crash - fired >= min_lead:
        return AlertOutcome.CAUGHT
    return AlertOutcome.LATE
