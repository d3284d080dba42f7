"""What `--where` found, in words, and as sections of the page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tensorsoak_judge.model.recording import Unit
from tensorsoak_judge.model.tracing import Frame, Pool
from tensorsoak_judge.report.charts import Chart
from tensorsoak_judge.report.clock import Clock
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.findings import Attribution, Cause, Judgement, SeriesFinding

MOST_ON_A_PAGE = 12
_UNSEEN = {
    Pool.OUTSIDE_HEAP: "a native addon's memory, or threads' stacks, or a fragmented malloc heap",
    Pool.MALLOC: "from a malloc that cffi or ctypes looks up by name, which memray does not see",
    None: "native code with an allocator of its own, threads' stacks, or a fragmented heap",
}
_ADVICE = {
    Cause.SITE: (
        "see what keeps the results of that code. A site is where memory was allocated: the holder"
        " may be a caller, or a site that grows with it. --out DIR gives their stacks."
    ),
    Cause.BUFFERS: (
        "look for Buffers or typed arrays that are kept, and for small views of large ones:"
        " subarray() and slice() keep the whole Buffer alive, and Buffer.from(view) copies."
    ),
    Cause.SPREAD: "run it for longer, or lower --min-growth, so that each site can be judged.",
    Cause.UNSEEN: "trace the native code with a heap profiler, such as heaptrack.",
    Cause.ROLLOVER: (
        "no line of the program is at fault. `tensorsoak tfjs DIR` writes the cure: load it with"
        " TENSORSOAK_TFJS=cure."
    ),
}


@dataclass(frozen=True)
class SiteSection:
    title: str
    text: str
    source: str
    stack: Sequence[tuple[str, bool]]
    """Each frame, and whether it is the site."""
    companions: Sequence[tuple[str, str]]
    """Each in words, with its source."""


def advice_on(attribution: Attribution) -> str:
    series = attribution.found.series
    if series.site and series.site.pile_times:
        return "break the cycle that holds that memory, or call gc.collect() after each use."
    if series.site and series.unit is Unit.COUNT:
        return "dispose of what that line makes, or run it inside tf.tidy()."
    return _ADVICE[attribution.cause]


def by_place(judgement: Judgement) -> list[list[Attribution]]:
    """The same leak in several workers is one group."""
    groups = defaultdict(list)
    for one in judgement.attributions:
        series = one.found.series
        groups[one.cause, series.metric, series.site and series.site.frame].append(one)
    return list(groups.values())


def describe(group: Sequence[Attribution]) -> str:
    """A sentence, without its title."""
    cause, found = group[0].cause, group[0].found
    series, rate = found.series, rate_of(found)
    when = f"from {wording.moment(found.onset or 0, series)} on"
    if series.worker or series.is_child:
        program = series.site.program if series.site else series.labels["program"]
        when += f", in {series.worker or f'{program} ({series.target})'}"
    if series.is_total:
        when += ", over all processes"
    if len(group) > 1:
        when += f" and {len(group) - 1} more process{'es' * (len(group) > 2)}"
    if series.site:
        garbage = f" It {found.reason}." if series.site.pile_times else ""
        return f"{series.site.frame} keeps {rate}, {when}.{garbage}"
    if cause is Cause.BUFFERS:
        return f"Buffers keep {rate}, {when}. V8 records no site for their memory."
    if cause is Cause.ROLLOVER:
        return f"tfjs-node's tensor IDs have rolled over, so it keeps {rate}, {when}."
    if cause is Cause.SPREAD:
        may_be = "spread over many small sites, or made by threads that run only native code"
    else:
        may_be = _UNSEEN[series.traced.pool if series.traced else None]
    return f"{series.metric} grows by {rate}, {when}, and is unaccounted for. It may be {may_be}."


def companions(attribution: Attribution) -> list[tuple[str, str]]:
    sites = ((found, found.series.site) for found in attribution.companions)
    return [(f"{site.frame} ({rate_of(found)})", site.source) for found, site in sites if site]


def rate_of(found: SeriesFinding) -> str:
    rate = wording.rate(found.rate_per_second, found.series)
    return rate if found.series.unit is Unit.BYTES else rate.replace("/", " tensors/")


def site_sections(judgement: Judgement) -> Iterator[SiteSection | Chart]:
    """The text of each site and then its curve, with a line for each of a few workers."""
    for group in by_place(judgement)[:MOST_ON_A_PAGE]:
        text, others = describe(group), companions(group[0])
        if site := group[0].found.series.site:
            stack = [(str(frame), frame == site.frame) for frame in site.stack]
            yield SiteSection(str(site.frame), text, site.source, stack, others)
            yield _chart(site.frame, [attribution.found for attribution in group[:4]], judgement)
        elif others:
            yield SiteSection("Small sites that grow", text, "", (), others)


def _chart(frame: Frame, leaks: Sequence[SeriesFinding], judgement: Judgement) -> Chart:
    named = {
        ", ".join(filter(None, (found.series.worker, found.series.target))): found
        for found in leaks
    }
    lines = [replace(found.series, name=name) for name, found in named.items()]
    onsets = {name: found.onset or 0.0 for name, found in named.items()}
    title = "Live memory" if lines[0].unit is Unit.BYTES else "Live tensors"
    events = [(min(onsets.values()), "leak begins")]
    return Chart(title, lines, Clock.of(judgement), str(frame), events, onsets=onsets)
