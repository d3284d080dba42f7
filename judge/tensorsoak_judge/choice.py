"""The user's word on the series, which outranks their names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tensorsoak_judge.errors import BadInputError
from tensorsoak_judge.names import selects, suggest
from tensorsoak_judge.recording import Recording, Role, Series, Unit


@dataclass(frozen=True)
class Choice:
    logical: str | None = None
    native: str | None = None
    metrics: Sequence[str] = ()
    """Judged even where they look like counters or clocks."""
    ignored: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return [*filter(None, (self.logical, self.native)), *self.metrics]

    def includes(self, name: str) -> bool:
        return any(selects(wanted, name) for wanted in self.names)

    def check(self, names: Sequence[str]) -> None:
        for wanted in (*self.names, *self.ignored):
            if not any(selects(wanted, name) for name in names):
                raise BadInputError(f"there is no series {wanted}; {suggest(wanted, names)}")

    def apply(self, recording: Recording) -> Recording:
        kept = [s for s in recording.series if not any(selects(n, s.name) for n in self.ignored)]
        return replace(recording, series=[self._with_role(series) for series in kept])

    def _with_role(self, series: Series) -> Series:
        chosen = {Role.LOGICAL: self.logical, Role.NATIVE: self.native}
        for role, selector in chosen.items():
            if selector and selects(selector, series.name):
                unit = Unit.COUNT if series.unit is Unit.UNKNOWN else series.unit
                return replace(series, role=role, unit=unit)
        return replace(series, role=Role.OTHER) if chosen.get(series.role) else series
