"""What holds native memory. C counts every tensor; this names and orders the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from tensorsoak.runtime._native import ffi, lib
from tensorsoak.runtime.backend import Backend
from tensorsoak.runtime.functions import count_instances
from tensorsoak.runtime.headers import OP_NAMES

MAX_SITES = 32


@dataclass(frozen=True)
class Tally:
    """`unowned` is the part that no tensor refers to, so that nothing will ever free."""

    entries: Annotated[int, Field(description="Tensors in the table")]
    bytes: Annotated[int, Field(description="Their memory, with headers")]
    unowned_entries: Annotated[int, Field(description="Those that no host tensor refers to")]
    unowned_bytes: Annotated[int, Field(description="The memory of those")]


@dataclass(frozen=True)
class IdRange(Tally):
    first: Annotated[int, Field(description="The lowest ID")]
    last: Annotated[int, Field(description="The highest ID")]
    first_hex: Annotated[str, Field(description="`first` in two's complement")]
    last_hex: Annotated[str, Field(description="`last` in two's complement")]


@dataclass(frozen=True)
class Site(Tally):
    site: Annotated[str, Field(description="The part of the service that made them")]
    op: Annotated[str, Field(description="The kernel that made them")]


@dataclass(frozen=True)
class Age(Tally):
    from_steps: Annotated[int, Field(description="They are at least this old")]
    under_steps: Annotated[
        int | None, Field(description="And younger than this; null if unbounded")
    ]


@dataclass(frozen=True)
class Omitted(Tally):
    """The rows cut from a list, and their total."""

    rows: Annotated[int, Field(description="How many were cut")]


@dataclass(frozen=True)
class Orphan:
    id: Annotated[int, Field(description="The ID that was in use")]
    site: Annotated[str, Field(description="The part of the service that made it")]
    op: Annotated[str, Field(description="The kernel that made it")]
    step: Annotated[int, Field(description="When it was made")]


@dataclass(frozen=True)
class Orphans:
    entries: Annotated[int, Field(description="Live tensors outside the table")]
    bytes: Annotated[int, Field(description="Their memory, with headers")]
    newest: Annotated[list[Orphan], Field(description="Up to 16, newest first")]


@dataclass(frozen=True)
class Functions:
    """`released` instances can no longer be run, and still hold their memory."""

    instances: Annotated[int, Field(description="In the native function runtime")]
    released: Annotated[int, Field(description="Those that are released yet kept")]
    bytes: Annotated[int, Field(description="The memory of all instances")]


@dataclass(frozen=True)
class Census:
    step: Annotated[int, Field(description="The latest step that was begun")]
    native_bytes: Annotated[int, Field(description="All memory that the C core holds")]
    table: Annotated[Tally, Field(description="The whole handle table")]
    ranges: Annotated[list[IdRange], Field(description="The longest runs of consecutive IDs")]
    ranges_omitted: Annotated[Omitted, Field(description="The other runs")]
    sites: Annotated[list[Site], Field(description="The largest holders, by site and op")]
    sites_omitted: Annotated[Omitted, Field(description="The other holders")]
    ages: Annotated[list[Age], Field(description="By steps since allocation")]
    orphans: Annotated[Orphans, Field(description="What collisions have left")]
    functions: Annotated[Functions, Field(description="Function instances")]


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
