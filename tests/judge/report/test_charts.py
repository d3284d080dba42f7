from dataclasses import replace

import numpy as np

from support.judgements import HOUR, MIB, TIMES, flat, fleet, judgement_of, leaking, symptom_of
from tensorsoak_judge.model.recording import Role, Series
from tensorsoak_judge.report.charts import Chart, downsample
from tensorsoak_judge.report.layout import judgement_page
from tensorsoak_judge.verdict.findings import Kind, Symptom, Verdict


def charts_of(judgement):
    return [s for s in judgement_page(judgement, "", []).sections if isinstance(s, Chart)]


def test_downsampling_keeps_the_ends_the_spikes_and_the_dips():
    values = np.zeros(100_000)
    values[[777, 55_555]] = 9, -9
    times, kept = downsample(np.arange(100_000.0), values, points=200)
    assert len(times) <= 200
    assert (times[0], times[-1]) == (0, 99_999)
    assert (times[kept.argmax()], times[kept.argmin()]) == (777, 55_555)


def test_each_mark_is_on_its_own_pods_chart_and_those_come_first():
    charts = charts_of(fleet())
    assert [(chart.target, chart.events) for chart in charts[:3]] == [
        ("pod=api-27", [(7 * HOUR, "crash")]),
        ("pod=api-28", [(4 * HOUR, "leak begins")]),
        ("pod=api-17", [(2 * HOUR, "leak begins")]),
    ]
    assert not any(chart.events for chart in charts[3:])


def test_only_charts_with_nothing_wrong_are_left_out_and_the_page_says_so():
    leaks = [leaking("rss", f"pod={number}") for number in range(40)]
    quiet = [flat("rss", f"pod={number}") for number in range(40, 70)]
    judgement = judgement_of([*quiet, *leaks], list(map(symptom_of, leaks)))
    assert [bool(chart.onsets) for chart in charts_of(judgement)] == [True] * 40 + [False] * 24
    assert judgement_page(judgement, "", []).sections[40].items[0].startswith("6 charts")


def test_a_commands_exit_is_marked_on_every_process_and_the_leak_leads():
    leak = leaking("rss", "pid 2")
    symptoms = [Symptom(Kind.CRASH, "it exited", 9 * HOUR), symptom_of(leak)]
    charts = charts_of(judgement_of([flat("processes"), flat("rss", "pid 1"), leak], symptoms))
    assert charts[0].target == "pid 2"
    assert [(9 * HOUR, "crash") in chart.events for chart in charts] == [True] * 3


def test_a_pod_that_crashed_with_nothing_judged_still_has_a_chart():
    up = Series("up", TIMES, 1.0 * (TIMES < HOUR), Role.UP, target="pod=b")
    crash = Symptom(Kind.CRASH, "it stopped answering", HOUR, target="pod=b")
    judgement = judgement_of([flat("rss", "pod=a")], [crash])
    recording = replace(judgement.recording, series=[*judgement.recording.series, up])
    first = charts_of(replace(judgement, recording=recording))[0]
    assert (first.title, first.events) == ("up", [(HOUR, "crash")])


def test_a_leak_that_would_look_flat_beside_a_larger_series_has_its_own_chart():
    heap = leaking("heap", level=100 * MIB)
    judgement = judgement_of([flat("rss", level=8192 * MIB), heap], [symptom_of(heap)])
    assert [[s.name for s in chart.lines] for chart in charts_of(judgement)] == [["heap"], ["rss"]]


def test_targets_that_were_not_judged_are_not_counted_as_free_of_problems():
    pods = [flat(f'memory{{pod="{n}"}}', f"pod={n}") for n in range(3)]
    judgement = judgement_of([replace(pod, verdict=Verdict.INCONCLUSIVE) for pod in pods])
    facts = {fact.label: fact.value for fact in judgement_page(judgement, "", []).about}
    assert facts["Targets that could not be judged"] == "3 of 3"
    assert "Targets with a problem" not in facts
