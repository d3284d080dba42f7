"""result.json: a judgement for machines."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from tensorsoak_judge.model.recording import Unit
from tensorsoak_judge.report.advice import next_step
from tensorsoak_judge.report.clock import Clock
from tensorsoak_judge.report.sites import describe
from tensorsoak_judge.report.statements import limit_time, wrap_time
from tensorsoak_judge.report.summary import sentence
from tensorsoak_judge.verdict.findings import Cause, Comparison, Judgement, SeriesFinding

FORMAT = 1
Json = dict[str, Any]


def as_json(judgement: Judgement) -> Json:
    clock, started_at = Clock.of(judgement), judgement.recording.started_at
    sites = [one for one in judgement.attributions if one.cause is Cause.SITE]
    others = [one for one in judgement.attributions if one.cause is not Cause.SITE]
    result = {
        "format": FORMAT,
        "verdict": judgement.verdict,
        "diagnosis": judgement.diagnosis,
        "kinds": [symptom.kind for symptom in judgement.symptoms],
        "summary": sentence(judgement),
        "symptoms": [
            asdict(one) | {"onset_at": clock.iso(one.onset), "series": one.series or None}
            for one in judgement.symptoms
        ],
        "forecasts": [
            asdict(one) | {"wrap_at": clock.iso(wrap_time(one, judgement))}
            for one in judgement.forecasts
        ],
        "series": [_series(found, clock) for found in judgement.series],
        "clock": "rows" if clock.by_row else "seconds",
        "started_at": started_at and started_at.isoformat(),
        "notes": judgement.notes,
        "next_step": next_step(judgement) or None,
        "comparison": list(map(_comparison, judgement.comparison)),
        "sites": [_site(one.found, one.companions) for one in sites],
        "unaccounted": [
            {"cause": one.cause, "text": describe([one]), **_growth(one.found, one.companions)}
            for one in others
        ],
    }
    # JSON has no infinity or NaN, so each becomes null.
    return dict(json.loads(json.dumps(result, default=float), parse_constant=lambda _: None))


def _series(found: SeriesFinding, clock: Clock) -> Json:
    return {
        "name": found.series.name,
        "verdict": found.verdict,
        "onset": found.onset,
        "onset_at": clock.iso(found.onset),
        "rate_per_second": found.rate_per_second,
        "seconds_to_limit": found.seconds_to_limit,
        "limit_at": clock.iso(limit_time(found)),
        "detectable_rate_per_second": found.detectable_rate_per_second,
        "reason": found.reason,
        "role": found.series.role,
        "unit": found.series.unit,
        "target": found.series.target,
        "samples": len(found.series.times),
    }


def _comparison(one: Comparison) -> Json:
    return {
        "series": one.earlier.series.name,
        "outcome": one.outcome,
        "reason": one.reason,
        "earlier_rate_per_second": one.earlier.rate_per_second,
        "paired_with": one.present and one.present.series.name,
        "rate_per_second": one.present and one.present.rate_per_second,
        "detectable_rate_per_second": one.present and one.present.detectable_rate_per_second,
    }


def _site(found: SeriesFinding, companions: Sequence[SeriesFinding] = ()) -> Json:
    site = found.series.site
    assert site
    return {
        **asdict(site.frame),
        "source": site.source,
        "stack": list(map(asdict, site.stack)),
        "worker": found.series.worker,
        "unit": "bytes" if found.series.unit is Unit.BYTES else "tensors",
        **_growth(found, companions),
    }


def _growth(found: SeriesFinding, companions: Sequence[SeriesFinding]) -> Json:
    return {
        "target": found.series.target,
        "series": found.series.name,
        "rate_per_second": found.rate_per_second,
        "onset": found.onset,
        "grows_with": list(map(_site, companions)),
    }
