"""What holds native memory. C counts every tensor; this names and orders the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tensorsoak.runtime._native import ffi, lib
from tensorsoak.runtime.backend import Backend
from tensorsoak.runtime.functions import count_instances
from tensorsoak.runtime.headers import OP_NAMES

MAX_SITES = 32


@dataclass(frozen=True)
class Tally:
    """`unowned` is the part that no tensor refers to, so that nothing will ever free."""

    entries: int
    bytes: int
    unowned_entries: int
    unowned_bytes: int


@dataclass(frozen=True)
class IdRange(Tally):
    first: int
    last: int
    first_hex: str
    last_hex: str


@dataclass(frozen=True)
class Site(Tally):
    site: str
    op: str


@dataclass(frozen=True)
class Age(Tally):
    from_steps: int
    under_steps: int | None


@dataclass(frozen=True)
class Omitted(Tally):
    """The rows cut from a list, and their total."""

    rows: int


@dataclass(frozen=True)
class Orphan:
    id: int
    site: str
    op: str
    step: int


@dataclass(frozen=True)
class Orphans:
    entries: int
    bytes: int
    newest: list[Orphan]


@dataclass(frozen=True)
class Functions:
    """`released` instances can no longer be run, and still hold their memory."""

    instances: int
    released: int
    bytes: int


@dataclass(frozen=True)
class Census:
    step: int
    native_bytes: int
    table: Tally
    ranges: list[IdRange]
    ranges_omitted: Omitted
    sites: list[Site]
    sites_omitted: Omitted
    ages: list[Age]
    orphans: Orphans
    functions: Functions


def take_census(backend: Backend) -> Census:
    counted, store = ffi.new("ts_census *"), backend.store
    backend.check(lib.ts_census_take(store, counted), "the census")
    table = Tally(*_figures(counted.table))
    ranges, sites = _ranges(counted, backend), _sites(counted, backend)
    return Census(
        step=store.step,
        native_bytes=backend.native_bytes,
        table=table,
        ranges=ranges,
        ranges_omitted=_omitted(table, ranges, counted.range_count),
        sites=sites[:MAX_SITES],
        sites_omitted=_omitted(table, sites[:MAX_SITES], len(sites)),
        ages=_ages(counted),
        orphans=_orphans(counted, backend),
        functions=Functions(
            count_instances(backend), store.functions.invalid, store.functions.bytes
        ),
    )


def _figures(tally: Any) -> tuple[int, int, int, int]:
    return tally.entries, tally.bytes, tally.unowned_entries, tally.unowned_bytes


def _omitted(whole: Tally, shown: Sequence[Tally], rows: int) -> Omitted:
    figures = zip(_figures(whole), *map(_figures, shown), strict=True)
    entries, size, unowned, unowned_size = (total - sum(parts) for total, *parts in figures)
    return Omitted(entries, size, unowned, unowned_size, rows - len(shown))


def _ranges(counted: Any, backend: Backend) -> list[IdRange]:
    as_hex = backend.counter.as_hex
    ranges = [
        IdRange(*_figures(each.tally), each.first, each.last, as_hex(each.first), as_hex(each.last))
        for each in counted.ranges
        if each.tally.entries
    ]
    return sorted(ranges, key=lambda each: (-each.entries, each.first))


def _sites(counted: Any, backend: Backend) -> list[Site]:
    sites = [
        Site(*_figures(tally), site, OP_NAMES[op])
        for site, by_op in zip(backend.sites.names, counted.by_site, strict=False)
        for op, tally in enumerate(by_op)
        if tally.entries
    ]
    return sorted(sites, key=lambda site: -site.bytes)


def _ages(counted: Any) -> list[Age]:
    last = len(counted.by_age) - 1
    return [
        Age(*_figures(tally), 10**power if power else 0, None if power == last else 10 * 10**power)
        for power, tally in enumerate(counted.by_age)
        if tally.entries
    ]


def _orphans(counted: Any, backend: Backend) -> Orphans:
    newest = [
        Orphan(header.id, backend.sites.names[header.site], OP_NAMES[header.op], header.step)
        for header in list(counted.newest_orphans)[: counted.orphans.entries]
    ]
    return Orphans(counted.orphans.entries, counted.orphans.bytes, newest)
