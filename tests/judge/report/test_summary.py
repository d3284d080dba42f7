import json
import re
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

import tensorsoak_judge
from support.judgements import HOUR, flat, fleet, judgement_of, leaking, one_leak, symptom_of
from support.processes import DATA
from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.report.result import as_json
from tensorsoak_judge.report.summary import as_text, sentence
from tensorsoak_judge.support.printing import aligned
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.findings import Forecast, Judgement, Kind, Verdict


def opening(judgement):
    return as_text(judgement).partition("\n\n")[0]


def test_the_json_is_strict():
    (found,) = (judgement := one_leak()).series
    odd = replace(found, rate_per_second=np.nan, seconds_to_limit=np.inf)
    result = json.loads(json.dumps(as_json(replace(judgement, series=(odd,))), allow_nan=False))
    assert (result["format"], result["verdict"], result["kinds"]) == (1, "leak", ["host_leak"])
    (series,) = result["series"]
    assert (series["onset"], series["rate_per_second"], series["limit_at"]) == (14400, None, None)


def test_the_first_lines_say_what_leaks_since_when_how_fast_and_when_it_meets_the_limit():
    assert opening(one_leak(left=3 * HOUR)) == (
        "Host leak: rss grows.\n"
        "  Since: 2025-03-01 10:00:00 UTC (4 h after the first sample). Rate: 2 KiB/s."
        " Meets the limit: 2025-03-01 19:00 UTC (3 h after the last sample)."
    )


def test_the_json_has_the_dates_too():
    result = as_json(one_leak(left=3 * HOUR))
    (series,), (symptom,) = result["series"], result["symptoms"]
    assert series["onset_at"] == symptom["onset_at"] == "2025-03-01T10:00:00+00:00"
    assert series["limit_at"] == "2025-03-01T19:00:00+00:00"
    assert "2025-03-01 10:00:00 UTC" in result["summary"]


@pytest.mark.parametrize(
    ("start", "since"),
    [
        ("2025-03-01T06:00+05:30", "2025-03-01 10:00:00 UTC+05:30 ("),
        ("2025-03-01T06:00", "2025-03-01 10:00:00 ("),
        (None, "4 h ("),
    ],
)
def test_a_date_and_a_zone_are_given_only_as_the_source_had_them(start, since):
    started_at = start and datetime.fromisoformat(start)
    assert f"Since: {since}" in opening(one_leak(started_at=started_at))


def test_without_a_clock_everything_is_in_rows():
    text = opening(one_leak(by_row=True, left=500))
    assert "Since: row 14,401. Rate: 2 KiB/row. Meets the limit: in 500 rows" in text


@pytest.mark.parametrize(("left", "said"), [(0, "already (by 2025-03-01 16:00:00"), (1e13, "in ")])
def test_a_limit_that_is_met_already_or_after_the_calendar_ends(left, said):
    assert f"Meets the limit: {said}" in opening(one_leak(left=left))


def test_a_leak_of_tensors_meets_the_limit_in_the_bytes_that_grow_with_it():
    count = leaking("tensors", rate=5.0, role=Role.NATIVE, unit=Unit.COUNT)
    size = leaking("tensor_bytes", left=60, role=Role.NATIVE_BYTES)
    text = opening(judgement_of([size, count], [symptom_of(count, Kind.NATIVE_LEAK)]))
    assert "Rate: 5/s." in text
    assert "(60 s after the last sample, for tensor_bytes)" in text
    assert "Leaking with it: tensor_bytes (2 KiB/s)." in text


def test_pods_are_listed_by_urgency_but_the_json_keeps_the_sources_order():
    first_lines, table = as_text(fleet()).split("\n\n")[:2]
    assert re.findall(r"api-(\d+)", first_lines) == ["27", "28", "17"]
    assert re.findall(r"api-(\d+)", table)[:5] == ["27", "28", "17", "00", "01"]
    assert "crash" in table.splitlines()[1]
    targets = [series["target"] for series in as_json(fleet())["series"]]
    assert targets == sorted(targets)


def test_with_a_column_for_each_pod_every_one_that_leaks_is_named():
    fast, near = leaking("web-1", rate=9000.0, left=9 * HOUR), leaking("web-2", left=HOUR)
    text = opening(judgement_of([flat("web-0"), fast, near], [symptom_of(fast)]))
    assert re.findall(r"Host leak: (\S+)", text) == ["web-2", "web-1"]


def test_without_a_limit_the_faster_leak_is_the_more_urgent():
    leaks = [leaking("rss", "pid 1"), leaking("rss", "pid 2", rate=9000.0)]
    judgement = judgement_of(leaks, list(map(symptom_of, leaks)))
    assert sentence(judgement).startswith("Host leak: pid 2: rss grows.")


def test_a_forecast_is_told_and_leaves_the_verdict():
    forecast = Forecast("", 50.0, "the ID counter wraps in 50 s")
    judgement = judgement_of([flat("rss")], forecasts=(forecast,))
    said = "Forecast: the ID counter wraps in 50 s.\n  Next wrap: 2025-03-01 16:00:50 UTC."
    assert opening(judgement).endswith(said)
    result = as_json(judgement)
    assert result["verdict"] == "clean"
    assert result["forecasts"] == [vars(forecast) | {"wrap_at": "2025-03-01T16:00:50+00:00"}]


def test_a_name_cannot_steer_the_terminal():
    text = as_text(one_leak("a\x1b[2J\nb\u202e\x9b"))
    assert r"a\x1b[2J\nb\u202e\x9b  leak" in text
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("name", ["使用量\u3000本番", "a\xa0b", "حافظه\u200cی", "👩\u200d💻"])
def test_a_name_is_shown_as_typed(name):
    assert sentence(one_leak(name)).startswith(f"Host leak: {name} grows.")


def test_columns_line_up_after_wide_letters():
    assert aligned([["本番", "x"], ["a", "y"]]) == ["本番  x", "a     y"]


def test_nothing_to_judge_still_has_a_sentence():
    assert "no series" in sentence(Judgement(Verdict.INCONCLUSIVE, (), ()))


@pytest.mark.parametrize(
    ("rate", "unit", "text"),
    [(2**20, Unit.BYTES, "1 MiB/s"), (512, Unit.BYTES, "30 KiB/min"), (0.01, Unit.COUNT, "36/h")],
)
def test_a_rate_is_given_per_a_period_that_suits_it(rate, unit, text):
    assert wording.rate(rate, Series("x", unit=unit)) == text


def test_workers_in_a_file_share_their_headlines_and_notes():
    text = as_text(tensorsoak_judge.judge(DATA / "inputs/ruled_table.txt"))
    assert (text.count("Host leak"), text.count("is rounded")) == (2, 1)
