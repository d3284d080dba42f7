"""What promtool alone would get wrong, against arithmetic.

`level` is the time itself, scraped at 15 s past each half minute for an hour. Every group is
evaluated at the multiples of its interval.
"""

import os
import subprocess
import sys

import numpy as np
import psutil
import pytest

from support.backtest import EPOCH, alert, prometheus_version, rule_set, unheard
from support.processes import wait_for
from support.tools import require
from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.backtest.incident import Incident, TimeSeries
from tensorsoak_loadgen.backtest.rules import engine
from tensorsoak_loadgen.backtest.rules.engine import Engine
from tensorsoak_loadgen.backtest.rules.promtool import Promtool

TIMES = np.arange(15, 3600, 30.0)
END = 3630
BURST = "level > 1000 < 1100"  # at the scrapes from 1005 to 1095


def series(metric, values, times=TIMES, **labels):
    return TimeSeries.of({"__name__": metric, **labels}, times, np.broadcast_to(values, len(times)))


def record(name, expression="level"):
    return {"record": name, "expr": expression}


SERIES = [
    series("level", TIMES),
    series("limit", 1.0, id="old"),
    series("limit", np.where((TIMES > 1200) & (TIMES < 1400), 1, np.nan), id="new"),
    series("twice", np.where(TIMES > 1200, 1, np.nan), id="new"),
    series("twice", 1.0, id="old"),
    series("named", TIMES, name='tab\t, quote" and \u200b'),
    series("ends", np.where(TIMES < 600, 1, np.nan)),
    series("stops", 1.0, TIMES[TIMES < 600]),
    series("huge", np.where(TIMES < 600, -1e300, np.where(TIMES < 900, np.inf, -np.nan))),
]
GROUPS = [
    {"interval": "5m", "rules": [record("each5m"), alert("SameSlowGroup", "each5m > 1000")]},
    {"interval": "10m", "rules": [record("each10m")]},
    {
        "interval": "1m",
        "rules": [alert("TooBrief", BURST, "2m"), alert("JustLongEnough", BURST, "1m")],
    },
    {"interval": "15s", "rules": [alert("Quick", BURST, "45s")]},
    {"query_offset": "1m", "rules": [record("late"), alert("OffsetTooBrief", BURST, "2m")]},
    [record("quick"), record("total", "total + 1 or vector(1)"), alert("Counts", "total >= 100")],
    [
        alert("OneSampleInWindow", "deriv(each5m[5m]) > 0"),
        alert("OneSampleOfAnotherGroup", "deriv(quick[30s]) > 0"),
        alert("GoesStale", "each10m > 2000"),
        alert("NotYetWritten", "count_over_time(late[2m]) > 2"),
        alert("SeesItLate", "late > 1000 < 1100"),
        alert("Kept", BURST, "1m", keep_firing_for="5m"),
        alert("KeptFromNothing", "absent(level)", keep_firing_for="5m"),
        alert("Marked", "absent(ends)"),
        alert("Unmarked", "absent(stops)"),
        alert("SubqueryEdge", "count_over_time(level[5m:1m]) > 5"),
        alert("ValueInLabel", "level > 1000", "1m", labels={"value": "{{ $value }}"}),
        alert("FailsForAWhile", "level / on () limit > 1000", "5m"),
        alert("Dated", f"minute() == 20 and on () timestamp(level) > {EPOCH}"),
        alert("Extremes", "huge < -1e299 or huge == Inf or huge != huge"),
    ],
    [record("stuck", "level / on () twice"), record("copy", "named")],
    [alert("OnAFailingRecord", "stuck > 1000"), alert("OddLabel", "copy > 1000 and named")],
    [
        record("halves", "level < 1050"),
        record("halves", "level > 1050") | {"labels": {"id": ""}},
        record("priced", "halves") | {"labels": {"price": "$1"}},
        alert("AcrossTwoRules", 'priced{price="$1"} > 1000', "2m"),
        alert("BeforeItsRecord", "following > 1000"),
        record("following"),
    ],
    [alert("First", BURST), alert("OnAlerts", 'count(ALERTS{alertname="First"}) == 1')],
]
EXPECTED = {
    "SameSlowGroup": [(1200, 3900)],
    "TooBrief": [],
    "JustLongEnough": [(1080, 1140)],
    "Quick": [(1050, 1125)],
    "OffsetTooBrief": [],
    "Counts": [(2970, END)],
    "OneSampleInWindow": [],
    "OneSampleOfAnotherGroup": [],
    "GoesStale": [(2400, 2700), (3000, 3300), (3600, END)],
    "NotYetWritten": [],
    "SeesItLate": [(1080, 1200)],
    "Kept": [(1080, 1440)],
    "KeptFromNothing": [],
    "Marked": [(630, END)],
    "Unmarked": [(900, END)],
    "SubqueryEdge": [],
    "ValueInLabel": [],
    "FailsForAWhile": [(1440, END)],
    "Dated": [(1200, 1260)],
    "Extremes": [(30, END)],
    "OnAFailingRecord": [(1020, 1500)],
    "OddLabel": [(1020, END)],
    "AcrossTwoRules": [(1140, END)],
    "BeforeItsRecord": [(1050, END)],
    "OnAlerts": [(1020, 1140)],
}


def firings(groups, incident, since=0):
    require("promtool")
    rules = rule_set(*groups)
    with Promtool(unheard) as promtool:
        outputs = Engine(promtool, rules, incident).evaluate(rules.alerts, since)
    return {rule.name: output.spans("firing") for rule, output in outputs.items()}


@pytest.mark.slow
@pytest.mark.parametrize("major", [2, pytest.param(3, marks=pytest.mark.slow)])
def test_each_group_is_evaluated_as_a_server_would(major):
    with prometheus_version(major):
        found = firings(GROUPS, Incident(SERIES, 30, 15, 3600, epoch=EPOCH))
    assert {name: found[name] for name in EXPECTED} == EXPECTED


def test_a_function_of_prometheus_2_alone_is_evaluated():
    rule = alert("Smooth", "holt_winters(level[5m], 0.5, 0.5) > 1000")
    assert firings([[rule]], Incident(SERIES, 30, 15, 3600)) == {"Smooth": [(1020, END)]}


def test_a_firing_is_kept_into_a_stretch_in_which_its_expression_never_holds():
    rule = alert("Kept", BURST, "1m", keep_firing_for="5m")
    assert firings([[rule]], Incident(SERIES, 30, 15, 3600), 1380) == {"Kept": [(1380, 1440)]}


def test_a_history_that_is_cut_into_batches_has_no_seams(monkeypatch):
    monkeypatch.setattr(engine, "BATCH_SLOTS", 3000)
    uneven = TIMES + np.random.default_rng(0).uniform(-10, 10, len(TIMES))
    fleet = [series("level", TIMES, uneven, pod=pod) for pod in "ab"]
    rule = alert("Long", "level > 500", "2m")
    found = firings([[rule]], Incident(fleet, 30, 15, 3600))
    assert found == {"Long": [(660, END)] * 2}


@pytest.mark.slow
def test_a_record_with_more_series_than_can_be_read_back_is_refused():
    fleet = [series("level", 9.0, TIMES[:2], pod=str(number)) for number in range(4000)]
    rules = [record("wide"), alert("OnePod", 'wide{pod="1"} > 5')]
    with pytest.raises(BadInputError, match=r"wide: .* too many samples.* --label"):
        firings([rules], Incident(fleet, 30, 15, 60))


@pytest.mark.slow
def test_a_kill_leaves_no_promtool_and_no_folder(tmp_path):
    require("promtool")
    code = """
from tensorsoak_loadgen.backtest.rules.promtool import Promtool
with Promtool(print) as promtool:
    promtool.evaluate([], 0.001, {}, 1, [(10**6, "vector(1)")])
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as child:
        try:
            family = psutil.Process(child.pid).children
            (promtool,) = wait_for(lambda: [p for p in family() if p.name() == "promtool"])
        finally:
            child.kill()
    wait_for(lambda: not any(tmp_path.iterdir()))
    assert not promtool.is_running() or promtool.status() == psutil.STATUS_ZOMBIE
