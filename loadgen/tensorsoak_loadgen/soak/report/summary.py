"""The summary of a soak's rounds, for machines and the terminal."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from tensorsoak_judge.report import FORMAT, Table, table_lines
from tensorsoak_judge.support import format_duration
from tensorsoak_loadgen.soak.evidence import Outcome, Soak, worst
from tensorsoak_loadgen.soak.report.junit import Case
from tensorsoak_loadgen.soak.state.journal import round_as_json
from tensorsoak_loadgen.soak.stats import Pairing, Round, Tally
from tensorsoak_loadgen.target.client import Json


@dataclass(frozen=True)
class Summary:
    soak: Soak
    tally: Tally
    started_at: datetime
    is_finished: bool
    stopped_by: str | None = None
    """Why the runner ended early. One that was killed could not say."""
    unfinished_round: str | None = None
    """What the round that was cut short had shown."""

    @property
    def outcome(self) -> Outcome:
        """Rounds that are still to come count as inconclusive."""
        outcomes = [outcome for outcome, count in self.tally.totals.items() if count]
        return worst(outcomes if self.is_finished else [*outcomes, Outcome.INCONCLUSIVE])

    @property
    def played_seconds(self) -> float:
        return self.tally.latest[-1].played_seconds if self.tally.latest else 0.0

    @property
    def played(self) -> str:
        limit = self.soak.repeat_for
        played = format_duration(round(self.played_seconds))
        return f"{played} of {format_duration(limit)}" if limit and not self.is_finished else played

    @property
    def count(self) -> str:
        return _in_words(self.tally.totals)

    @property
    def cut_short(self) -> str | None:
        if self.is_finished:
            return None
        if self.stopped_by:
            return f"cut short by {self.stopped_by} after {self.played}"
        return f"not finished after {self.played}: it is still running, or was cut short by a kill"

    @property
    def reason(self) -> str:
        return "; ".join(filter(None, [self.count, self.cut_short]))

    def as_json(self) -> Json:
        return {
            "format": FORMAT,
            "passed": self.outcome.is_good,
            "outcome": self.outcome,
            "reason": self.reason,
            "finished": self.is_finished,
            "stopped_by": self.stopped_by,
            "unfinished_round": self.unfinished_round,
            "started_at": self.started_at.isoformat(),
            "repeat_for_seconds": self.soak.repeat_for,
            "played_seconds": self.played_seconds,
            "rounds": self.tally.rounds,
            "outcomes": self.tally.totals,
            "scenarios": [
                {"scenario": scenario, "policy": policy, "outcomes": counts}
                for (scenario, policy), counts in self.tally.counts.items()
            ],
            "surprises": list(map(round_as_json, self.tally.surprises)),
            "latest": list(map(round_as_json, self.tally.latest)),
        }

    def as_text(self) -> str:
        header = ["Scenario", "Policy", *(outcome.in_words.capitalize() for outcome in Outcome)]
        rows = [[*pairing, *map(str, of.values())] for pairing, of in self.tally.counts.items()]
        ending = f"{self.outcome.in_words.upper()}: {self.reason}"
        return "\n".join(["", *table_lines(Table("", header, rows)), "", ending])

    def cases(self) -> Iterator[Case]:
        """One for each scenario and policy, so that the file does not grow with the rounds."""
        for pairing, counts in self.tally.counts.items():
            if not (deciding := self.deciding_round(pairing)):
                yield Case(*pairing, Outcome.INCONCLUSIVE, "not run", "not run")
                continue
            reason = f"{_in_words(counts)}; round {deciding.number}: {deciding.reason}"
            surprises = [describe_round(r) for r in self.tally.surprises if r.pairing == pairing]
            text = "\n".join([reason, *surprises])
            yield Case(*pairing, deciding.outcome, reason, text, self.tally.seconds[pairing])
        ending = self.cut_short or "it ran to its end"
        outcome = Outcome.PASSED if self.is_finished else Outcome.INCONCLUSIVE
        yield Case("rounds", "finished", outcome, ending, ending)

    def deciding_round(self, pairing: Pairing) -> Round | None:
        """The latest of its worst."""
        last_of = (self.tally.last_of.get((pairing, outcome)) for outcome in Outcome)
        return next(filter(None, last_of), None)


def describe_round(ended: Round) -> str:
    where = f" ({ended.folder})" if ended.folder and not ended.outcome.is_good else ""
    return (
        f"{ended.ended_at:%Y-%m-%d %H:%M:%S} UTC round {ended.number}"
        f" {ended.outcome.in_words.upper()}: {ended.scenario} under {ended.policy}:"
        f" {ended.reason}{where}"
    )


def _in_words(counts: dict[Outcome, int]) -> str:
    if not (total := sum(counts.values())):
        return "no round has ended"
    parts = [f"{count:,} {outcome.in_words}" for outcome, count in counts.items() if count]
    return f"{total:,} round{'s' * (total != 1)}: {', '.join(parts)}"
