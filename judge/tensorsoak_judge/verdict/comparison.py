"""`--compare`: whether each leak of an earlier run is shown to be gone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tensorsoak_judge.model.recording import Series
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.budget import MARGIN
from tensorsoak_judge.verdict.findings import Comparison, Fix, Judgement, SeriesFinding, Verdict

# A fix is proved only by samples that would have shown this share of the old rate.
PROOF = 0.1


def compare_runs(judgement: Judgement, earlier_leaks: Sequence[SeriesFinding]) -> Judgement:
    known = {old.series.identity for old in earlier_leaks}
    leaking = (found.series for found in judgement.series if found.verdict is Verdict.LEAK)
    new_sites = [series for series in leaking if series.site and series.identity not in known]
    comparison = (_compare(old, judgement, new_sites) for old in earlier_leaks)
    return replace(judgement, comparison=tuple(comparison))


def _compare(old: SeriesFinding, judgement: Judgement, new_sites: Sequence[Series]) -> Comparison:
    """Workers that share a program cannot be told apart between runs, so the worst one counts."""
    pairs = [found for found in judgement.series if found.series.identity == old.series.identity]
    if leaks := [found for found in pairs if found.verdict is Verdict.LEAK]:
        new = max(leaks, key=lambda found: found.rate_per_second or 0)
        rate = wording.rate(new.rate_per_second, new.series)
        return Comparison(old, new, Fix.STILL_LEAKS, f"now leaks {rate}")
    if not pairs:
        reason = "has no series of the same metric and program in this run: run the same command"
        if old.series.traced and not judgement.recording.is_traced:
            reason = "is measured only with --where: run it with that again"
        return Comparison(old, None, Fix.INCONCLUSIVE, reason)
    new = max(pairs, key=lambda found: found.detectable_rate_per_second or np.inf)
    if not (shown := new.detectable_rate_per_second):
        return Comparison(old, new, Fix.INCONCLUSIVE, f"now {new.reason}")
    if (new.series.unit, new.series.by_row) != (old.series.unit, old.series.by_row):
        reason = "has another unit or clock in this run: give both the same --unit and --interval"
        return Comparison(old, new, Fix.INCONCLUSIVE, reason)
    if new.series.site and new_sites:
        reason = f"is clean, but may only have moved: {new_sites[0].name} now leaks"
        return Comparison(old, new, Fix.INCONCLUSIVE, reason)
    least = wording.rate(shown, new.series)
    if (shortfall := shown / (PROOF * (old.rate_per_second or 0))) > 1:
        longer = wording.length(MARGIN * shortfall * np.ptp(new.series.times), new.series)
        reason = (
            f"is clean, but could show no less than {least}: to prove a fix, run it for {longer}"
        )
        return Comparison(old, new, Fix.INCONCLUSIVE, reason)
    return Comparison(old, new, Fix.FIXED, f"is clean, and would have shown {least}")
