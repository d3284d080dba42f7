"""What a backtest assumed or left out."""

from collections.abc import Sequence

from tensorsoak_judge.support import format_duration
from tensorsoak_loadgen.backtest.plan import Plan
from tensorsoak_loadgen.backtest.rules.dependencies import Dependencies
from tensorsoak_loadgen.backtest.rules.files import Rule
from tensorsoak_loadgen.backtest.simulate.cluster import RESTART_SECONDS
from tensorsoak_loadgen.backtest.simulate.id_counter import BACK_AT_ZERO, WRAP
from tensorsoak_loadgen.backtest.simulate.projection import Projection

_CALENDAR = {"minute", "hour", "day_of_week", "day_of_month", "day_of_year", "month", "year"}


def notes_on_projection(projection: Projection, misses: Sequence[str], end: float) -> list[str]:
    # A boundary that the scenario's own jump missed has been measured since.
    notes = [miss for miss in misses if not miss.endswith("never wrapped")]
    if projection.crash is not None and (life := projection.crash + RESTART_SECONDS) * 2 < end:
        notes.append(
            f"the process crashes again every {format_duration(life)}, so a late alert may be about"
            " a later crash"
        )
    policy = projection.policy
    harm = {"legacy": WRAP, "workaround": BACK_AT_ZERO}.get(policy or "")
    if harm in projection.unmeasured_boundaries(projection.crash or end):
        passes = "wraps" if harm == WRAP else "comes back to 0"
        notes.append(
            f"the ID counter {passes} in projected time, which is taken as harmless; under"
            f" {policy} it would not be, under --policy fixed it would"
        )
    return notes


def notes_on_rules(plan: Plan, dependencies: Dependencies, evaluated: Sequence[Rule]) -> list[str]:
    notes, rules = list(plan.rules.notes), dependencies.needed_by(evaluated)
    interval = plan.scrape_interval
    if quick := dict.fromkeys(r.group.name for r in rules if 0 < r.group.interval < interval):
        notes.append(
            f"evaluated every {format_duration(interval)}, though they ask for more often, are the"
            f" groups {', '.join(quick)}"
        )
    if dated := [rule.name for rule in rules if dependencies.functions([rule]) & _CALENDAR]:
        notes.append(
            f"the timeline starts at midnight UTC on Thursday 1 January 1970, which bears on"
            f" {', '.join(dict.fromkeys(dated))}"
        )
    return notes
