"""The user's word on the series, which outranks their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tensorsoak_judge.model.counter import CounterType
from tensorsoak_judge.model.labels import selects, split_name, suggest
from tensorsoak_judge.model.recording import SIGNAL_ROLES, Recording, Role, Series, Unit
from tensorsoak_judge.sources.classify.facts import with_facts
from tensorsoak_judge.sources.classify.set_aside import with_growth_warnings
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.units import size_unit

StatedUnit = tuple[Unit, float]
"""A unit, and the bytes in it if it is a size."""

_PLAIN_UNITS = {
    "count": Unit.COUNT,
    "ratio": Unit.RATIO,
    "percent": Unit.PERCENT,
    "%": Unit.PERCENT,
}


def parse_unit(text: str) -> StatedUnit:
    if plain := _PLAIN_UNITS.get(text.strip().lower()):
        return plain, 1
    if text.strip() and (scale := size_unit(text.strip())):
        return Unit.BYTES, scale
    raise BadInputError(f"{text!r} is not a unit such as bytes, KiB, MB, count, ratio or percent")


@dataclass(frozen=True)
class SeriesSelection:
    logical: str | None = None
    native: str | None = None
    metrics: Sequence[str] = ()
    """Judged even where they look like counters or clocks."""
    ignored: Sequence[str] = ()
    only: Sequence[str] = ()
    units: Mapping[str, StatedUnit] = field(default_factory=dict)
    skip: float | None = None
    counters: Mapping[str, CounterType] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """All that the user wants judged."""
        counts = filter(None, (self.logical, self.native))
        return [*counts, *self.metrics, *self.only, *self.units, *self.counters]

    @property
    def asked_for(self) -> list[str]:
        """`names`, but for an --only of labels alone, which picks targets and adds no metric."""
        return [name for name in self.names if name not in self.only or split_name(name)[0]]

    def asks_for(self, name: str) -> bool:
        return name in self.only or _any_selects(self.asked_for, name)

    def includes(self, name: str) -> bool:
        return _any_selects(self.names, name)

    def ignores(self, name: str) -> bool:
        return _any_selects(self.ignored, name)

    def excludes(self, name: str) -> bool:
        """By --ignore or by --only."""
        named = [*self.only, *self.counters]
        return self.ignores(name) or bool(self.only and not _any_selects(named, name))

    def unit_of(self, name: str) -> StatedUnit | None:
        return next((unit for wanted, unit in self.units.items() if selects(wanted, name)), None)

    def unmatched(self, names: Sequence[str]) -> list[str]:
        """The selectors that match none of `names`."""
        given = (*self.names, *self.ignored)
        return [wanted for wanted in given if not any(selects(wanted, name) for name in names)]

    def check(self, names: Sequence[str]) -> None:
        for wanted in self.unmatched(names):
            raise BadInputError(f"there is no series {wanted}; {suggest(wanted, names)}")

    def apply(self, recording: Recording) -> Recording:
        """Every sample stays in the recording, judged or not."""
        self.check([series.name for series in recording.series])
        series = [
            replace(
                self._with_role(self._with_unit(with_facts(one))), left_out=self._why_left_out(one)
            )
            for one in recording.series
        ]
        skip = recording.skip if self.skip is None else self.skip
        return with_growth_warnings(replace(recording, series=series, skip=skip))

    def _why_left_out(self, series: Series) -> str:
        if self.ignores(series.name):
            return "--ignore names it"
        if self.excludes(series.name) and series.role not in SIGNAL_ROLES:
            return "--only does not name it"
        return "" if self.asks_for(series.name) else series.left_out

    def _with_unit(self, series: Series) -> Series:
        if not (stated := self.unit_of(series.name)):
            return series
        unit, scale = stated
        return replace(
            series,
            role=Role.MEMORY if (series.role, unit) == (Role.OTHER, Unit.BYTES) else series.role,
            unit=unit,
            scale=scale,
            values=series.values / series.scale * scale,
            resolution=series.resolution / series.scale * scale,
        )

    def _with_role(self, series: Series) -> Series:
        for wanted, counter in self.counters.items():
            if selects(wanted, series.name):
                role = series.role if series.role in SIGNAL_ROLES else Role.COUNTER
                return replace(series, role=role, counter=counter)
        chosen = {Role.LOGICAL: self.logical, Role.NATIVE: self.native}
        for role, selector in chosen.items():
            if selector and selects(selector, series.name):
                unit = Unit.COUNT if series.unit is Unit.UNKNOWN else series.unit
                return replace(series, role=role, unit=unit)
        return replace(series, role=Role.OTHER) if chosen.get(series.role) else series


def _any_selects(selectors: Sequence[str], name: str) -> bool:
    return any(selects(selector, name) for selector in selectors)
