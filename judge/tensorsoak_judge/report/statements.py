"""What a reader is told first: what leaks, since when, how fast, and when it meets the limit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorsoak_judge.model.recording import DEFAULT_MIN_BYTES, Role, Series, Unit
from tensorsoak_judge.report.clock import Clock
from tensorsoak_judge.report.problems import Problem, problems
from tensorsoak_judge.report.sites import by_place, companions, describe
from tensorsoak_judge.support.printing import shortened
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.findings import (
    FAILURES,
    Fix,
    Forecast,
    Judgement,
    Kind,
    SeriesFinding,
    Verdict,
)

KIND_TITLES = {
    Kind.CRASH: "Crash",
    Kind.STALL: "Stall",
    Kind.OVERFLOW: "Overflow",
    Kind.ORPHANS: "Orphaned tensors",
    Kind.LOGICAL_LEAK: "Logical leak",
    Kind.NATIVE_LEAK: "Native leak",
    Kind.NATIVE_BYTES_LEAK: "Leak of native bytes",
    Kind.HOST_LEAK: "Host leak",
    Kind.COPY_ON_WRITE: "Copy-on-write",
    Kind.RESOURCE_LEAK: "Resource leak",
    None: "Leak",
}
LIMIT = "Meets the limit"
_MOST_LISTED = 4
MOST_SITES = 3
_TRACED_KINDS = (Kind.LOGICAL_LEAK, Kind.NATIVE_LEAK, Kind.HOST_LEAK, None)


@dataclass(frozen=True)
class Fact:
    label: str
    value: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.label}: {self.value}" + (f" ({self.detail})." if self.detail else ".")


@dataclass(frozen=True)
class Statement:
    text: str
    facts: Sequence[Fact] = ()
    aside: str = ""
    source: str = ""
    """A line of code."""

    def __str__(self) -> str:
        return " ".join([self.text, *map(str, self.facts)])


def findings(judgement: Judgement) -> list[Statement]:
    """One for each problem, the most urgent first; or one that says why there is none."""
    clock, several = Clock.of(judgement), has_several_targets(judgement)
    ranked = problems(judgement)
    # What --where found comes after the failures, in place of the leaks that it explains.
    traced = {target for one in judgement.attributions for target in ("", one.found.series.target)}
    explained = [one for one in ranked if one.target in traced and one.kind in _TRACED_KINDS]
    stated = [_problem(one, clock, several) for one in ranked if one not in explained]
    failures = sum(one.kind in FAILURES for one in ranked)
    stated[failures:failures] = _attributions(judgement, explained, clock)
    stated = stated or [_no_problem(judgement, clock)]
    # The user asked about a counter, so its forecast belongs in the headline.
    asked = [_forecast(one, judgement) for one in _soonest_first(judgement) if one.series]
    if asked and not any(symptom.kind is Kind.OVERFLOW for symptom in judgement.symptoms):
        stated[0] = replace(stated[0], text=f"{stated[0].text} {asked[0]}".strip())
    return stated


def _attributions(
    judgement: Judgement, explained: Sequence[Problem], clock: Clock
) -> Iterator[Statement]:
    sites, listed = 0, set[str]()
    for index, group in enumerate(by_place(judgement)):
        series = group[0].found.series
        if series.site and (sites := sites + 1) > MOST_SITES:
            continue
        limits = [f for one in explained if one.target == series.target for f in _limit(one, clock)]
        lesser = [text for text, _ in companions(group[0]) if text not in listed]
        listed.update(lesser)
        aside = f"Growing with it: {', '.join(lesser)}." if lesser else ""
        source = series.site.source if series.site else ""
        yield Statement(f"Leak: {describe(group)}", [] if index else limits[:1], aside, source)
    if sites > MOST_SITES:
        yield Statement(f"Slower sites that also leak: {sites - MOST_SITES}.")


def comparisons(judgement: Judgement) -> list[Statement]:
    """What is not fixed comes first."""
    return [
        Statement(
            f"{one.outcome.replace('_', ' ').capitalize()}: {one.earlier.series.name} leaked"
            f" {_rate(one.earlier)} in the earlier run, and {one.reason}."
        )
        for one in sorted(judgement.comparison, key=lambda one: one.outcome is Fix.FIXED)
    ]


def forecasts(judgement: Judgement) -> list[Statement]:
    """The soonest first."""
    clock, stated = Clock.of(judgement), []
    for forecast in _soonest_first(judgement):
        wrap = wrap_time(forecast, judgement)
        events = {"Overflows" if forecast.series else "Next wrap": wrap}
        if forecast.seconds_to_collision:
            ahead = forecast.seconds_to_collision - forecast.seconds_to_wrap
            events["Meets IDs in use"] = wrap + ahead
        dates = (
            (name, clock.date(events[name])) for name in sorted(events, key=events.__getitem__)
        )
        facts = [Fact(name, date) for name, date in dates if date]
        stated.append(Statement(_forecast(forecast, judgement), facts))
    return stated


def _soonest_first(judgement: Judgement) -> list[Forecast]:
    return sorted(judgement.forecasts, key=lambda one: one.seconds_to_wrap)


def _forecast(forecast: Forecast, judgement: Judgement) -> str:
    where = _where(forecast.target, forecast.text) if has_several_targets(judgement) else ""
    return f"Forecast: {where}{forecast.text.removesuffix('.')}."


def wrap_time(forecast: Forecast, judgement: Judgement) -> float:
    own = [s for s in judgement.recording.series if s.target == forecast.target and len(s.times)]
    last = max((float(series.times[-1]) for series in own), default=Clock.of(judgement).end)
    return last + forecast.seconds_to_wrap


def limit_time(found: SeriesFinding) -> float | None:
    left = found.seconds_to_limit
    return None if left is None else float(found.series.times[-1]) + left


def has_several_targets(judgement: Judgement) -> bool:
    targets = {found.series.target for found in judgement.series}
    return len(targets.union(symptom.target for symptom in judgement.symptoms)) > 1


def shows_target(text: str, target: str) -> bool:
    """A target reads `pod=a,container=b`, and a series' name quotes the same labels."""
    labels = (label.partition("=") for label in target.split(","))
    return not target or all(f'{key}="{value}"' in text for key, _, value in labels)


def _where(target: str, text: str) -> str:
    return "" if shows_target(text, target) else f"{target}: "


def _problem(problem: Problem, clock: Clock, several: bool) -> Statement:
    where = _where(problem.target, problem.evidence) if several else ""
    first = problem.leaks[0].series if problem.leaks else Series("")
    where += f"{first.worker}: " if first.worker else ""
    title = "GPU memory leak" if first.is_on_gpu else KIND_TITLES[problem.kind]
    rates = [f"{found.series.name} ({_rate(found)})" for found in problem.leaks[1:]]
    others = shortened(rates, _MOST_LISTED)
    return Statement(
        f"{title}: {where}{problem.evidence}.",
        [*_onset_and_rate(problem, clock), *_limit(problem, clock)],
        f"Leaking with it: {others}." if others else "",
    )


def _onset_and_rate(problem: Problem, clock: Clock) -> Iterator[Fact]:
    if problem.onset is not None:
        date, moment = clock.date(problem.onset), clock.moment(problem.onset)
        if date:
            label = "When" if problem.kind is Kind.CRASH else "Since"
            yield Fact(label, date, f"{moment} after the first sample")
        elif problem.kind not in FAILURES:  # Their evidence has the time.
            yield Fact("Since", moment, "" if clock.by_row else "after the first sample")
    if problem.leaks and (rate := _rate(problem.leaks[0])):
        name = problem.leaks[0].series.name
        yield Fact("Rate", rate, name * (name != problem.series))


def _limit(problem: Problem, clock: Clock) -> Iterator[Fact]:
    if found := problem.first_to_limit:
        label = "Runs out" if found.series.role is Role.FREE_MEMORY else LIMIT
        left = clock.length(found.seconds_to_limit or 0)
        date = clock.date(limit_time(found) or 0)
        if not found.seconds_to_limit:
            value, detail = "already", f"by {date or 'the last sample'}"
        elif date:
            value, detail = date, f"{left} after the last sample"
        else:
            value, detail = f"in {left}", "from the last sample"
        if found.series.name != problem.series:
            detail += f", for {found.series.name}"
        yield Fact(label, value, detail)


def _rate(found: SeriesFinding) -> str:
    return wording.rate(found.rate_per_second, found.series)


def _no_problem(judgement: Judgement, clock: Clock) -> Statement:
    period = f"{clock.date(0)} to {clock.date(clock.end)}"
    facts = [Fact("Sampled", period)] if clock.started_at else []
    if judgement.verdict is not Verdict.CLEAN:
        return Statement(_why_not_clean(judgement), facts)
    own = _no_leak(judgement.series) if judgement.series else ""
    if not (unproved := sum(one.outcome is not Fix.FIXED for one in judgement.comparison)):
        return Statement(own, facts)
    text = (
        f"Inconclusive: no fix is proved for {unproved} of the {len(judgement.comparison)} series"
        " that leaked in the earlier run."
    )
    return Statement(text, facts, f"This run alone: {own}")


def _why_not_clean(judgement: Judgement) -> str:
    first = next((f for f in judgement.series if f.verdict is judgement.verdict), None)
    if first is None or (not len(first.series.times) and judgement.warnings):
        cause = next(iter(judgement.warnings), "there is no series to judge")
        return f"{judgement.verdict.capitalize()}: {cause}."
    series = first.series
    where = _where(series.target, series.name) if has_several_targets(judgement) else ""
    return f"{judgement.verdict.capitalize()} ({where}{series.name}): {first.reason}."


def _no_leak(findings: Sequence[SeriesFinding]) -> str:
    series = [found.series for found in findings]
    span = max(s.times[-1] for s in series) - min(s.times[0] for s in series)
    text = f"No leak in {len(series)} series over {wording.length(span, series[0])}"
    coarsest = max(series, key=lambda s: s.resolution * (s.unit is Unit.BYTES))
    if coarsest.resolution > DEFAULT_MIN_BYTES:
        text += f", in cells that resolve only {wording.quantity(coarsest.resolution, coarsest)}"
    # A brief process can show less than the run as a whole, and is not what a reader asks about.
    lasting = [found for found in findings if np.ptp(found.series.times) >= span / 2]
    sizes = [found for found in lasting if found.series.unit is Unit.BYTES] or lasting[:1]
    worst = max(sizes, key=lambda found: found.detectable_rate_per_second or 0, default=None)
    if worst and worst.detectable_rate_per_second:
        least = wording.hourly(worst.detectable_rate_per_second, worst.series)
        text += f": it could have shown a steady leak of {least} or more"
    return f"{text}."
