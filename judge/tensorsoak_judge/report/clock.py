"""A recording's times, as dates where its source had them."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from tensorsoak_judge.model.recording import Series
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.findings import Judgement


@dataclass(frozen=True)
class Clock:
    started_at: datetime | None = None
    by_row: bool = False
    end: float = 0.0
    """The time of the last sample."""

    @classmethod
    def of(cls, judgement: Judgement) -> "Clock":
        series = [*judgement.recording.series, *(found.series for found in judgement.series)]
        by_row = any(one.by_row for one in series)
        end = max((float(one.times[-1]) for one in series if len(one.times)), default=0.0)
        return cls(None if by_row else judgement.recording.started_at, by_row, end)

    @property
    def zone(self) -> str:
        return (self.started_at and self.started_at.tzname()) or ""

    def iso(self, time: float | None) -> str | None:
        date = self._date(time)
        return date.isoformat(timespec="seconds") if date else None

    def date(self, time: float) -> str:
        """Empty if there is none. A forecast of over an hour is not given to the second."""
        date = self._date(time)
        layout = "%Y-%m-%d %H:%M" if time > self.end + 3600 else "%Y-%m-%d %H:%M:%S"
        return f"{date:{layout}} {self.zone}".rstrip() if date else ""

    def moment(self, time: float) -> str:
        return wording.moment(time, Series("", by_row=self.by_row))

    def length(self, span: float) -> str:
        return wording.length(span, Series("", by_row=self.by_row))

    def _date(self, time: float | None) -> datetime | None:
        if self.started_at is None or time is None or not math.isfinite(time):
            return None
        try:
            return self.started_at + timedelta(seconds=time)
        except OverflowError:  # A faint leak can meet its limit after the year 9999.
            return None
