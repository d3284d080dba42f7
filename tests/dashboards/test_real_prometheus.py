"""The queries about trainers, on a real Prometheus that has scraped a real rollover."""

import math
import re
import time
from dataclasses import dataclass
from itertools import filterfalse

import pytest
from boards import BOARDS, annotations, filled, is_about_runners, panel, words
from promtool import promtool

from support.processes import serving, wait_for
from support.prometheus import RULES, Prometheus, running_prometheus
from support.tools import require

pytestmark = [pytest.mark.slow, pytest.mark.waits, pytest.mark.xdist_group("real_prometheus")]

RATE = 20_000


@dataclass
class Rollover:
    prometheus: Prometheus
    legacy: str
    pool: str
    start: float
    leaking: float
    """A moment at which it ran and leaked."""
    end: float
    """By now it is paused at `status`."""
    status: dict

    def ask(self, route, **parameters):
        answer = self.prometheus.get(f"/api/v1/{route}", params=parameters)
        assert answer.is_success, answer.text
        return answer.json()["data"]

    def now(self, expression, instance, moment):
        found = self.ask("query", query=filled(expression, instance), time=moment)["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def history(self, expression, instance):
        span = {"start": self.start, "end": self.end, "step": 1}
        found = self.ask("query_range", query=filled(expression, instance), **span)["result"]
        return [(series["metric"], [float(v) for _, v in series["values"]]) for series in found]

    def shown(self, board, title, instance, moment=None):
        """Each line's value by its legend."""
        return {
            legend(target, labels): value
            for target in panel(board, title)["targets"]
            for labels, value in self.now(target["expr"], instance, moment or self.end)
        }


def legend(target, labels):
    return re.sub(r"{{(\w+)}}", lambda match: labels[match[1]], target["legendFormat"])


@pytest.fixture(scope="module")
def rollover(tmp_path_factory):
    require("prometheus")
    folder = tmp_path_factory.mktemp("prometheus")
    with (
        serving() as legacy,
        serving("--policy", "pool", "--rate", 1000) as pool,
        running_prometheus(folder, [legacy.url, pool.url], [RULES]) as prometheus,
    ):
        names = [service.url.removeprefix("http://") for service in (legacy, pool)]

        def when(expression):
            return wait_for(lambda: prometheus.query(expression), interval=0.1)[0]["value"][0]

        start = when("count(up == 1) == 2")
        legacy.post("/v1/reset").raise_for_status()
        legacy.put("/v1/faults/stall", json={"variant": "fixed"}).raise_for_status()
        legacy.post("/v1/counter", json={"seconds_left": 600}).raise_for_status()
        when('ALERTS{alertname="TensorsoakWrapImminent"}')
        legacy.post("/v1/counter", json={"ids_left": 13}).raise_for_status()
        leaking = when(f'tensorsoak:level{{signal="native_excess"}} > {4 * RATE}')
        legacy.patch("/v1/trainer", json={"paused": True}).raise_for_status()
        status = legacy.status()
        when(f'tensorsoak:level{{signal="native_bytes"}} == {status["native_bytes"]}')
        when('tensorsoak_state{state="paused"} == 1')
        yield Rollover(prometheus, *names, start, leaking, time.time(), status)


@pytest.mark.parametrize("board", BOARDS)
def test_every_panel_has_data_and_the_labels_that_its_legend_needs(rollover, board):
    instance = rollover.legacy if board == "instance" else ".+"
    for each in filterfalse(is_about_runners, BOARDS[board]["panels"]):
        for target in each["targets"]:
            if target["legendFormat"] == "{{kind}}":
                continue  # a line for each kind of error that there has been
            if target["instant"]:
                found = rollover.now(target["expr"], instance, rollover.leaking)
                found = [(labels, [value]) for labels, value in found]
            else:
                found = rollover.history(target["expr"], instance)
            assert found, (each["title"], target["expr"])
            assert all(any(map(math.isfinite, values)) for _, values in found), each["title"]
            if target["legendFormat"]:
                assert len({legend(target, labels) for labels, _ in found}) == len(found)


@pytest.mark.parametrize("board", BOARDS)
def test_the_variables_offer_the_job_and_its_instances(rollover, board):
    offered = {}
    for variable in BOARDS[board]["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        values = rollover.ask(f"label/{label}/values", **{"match[]": filled(selector, "")})
        offered[variable["name"]] = set(values)
    assert offered == {"job": {"tensorsoak"}, "instance": {rollover.legacy, rollover.pool}}


def test_annotations_mark_the_events_of_the_instance_that_had_them(rollover):
    def marked(instance):
        marks = annotations("instance")
        return [mark["name"] for mark in marks if rollover.history(mark["expr"], instance)]

    assert marked(rollover.legacy) == ["Jumps", "Wraps", "Faults", "Resets"]
    assert marked(rollover.pool) == []


def test_the_leak_panels_agree_with_the_services_own_status(rollover):
    def shown(title):
        return rollover.shown("instance", title, rollover.legacy)

    status = rollover.status
    leaked = status["native"] - status["logical"]
    assert leaked > 4 * RATE
    assert shown("Three counts") == {name: status[name] for name in ("logical", "native", "live")}
    assert shown("Gaps") == {"native - logical": leaked, "live - native": 0}
    assert shown("ID counter") == {
        "next ID": status["next_id"],
        "maximum": 2**31 - 1,
        "minimum": -(2**31),
    }
    memory = shown("Memory")
    assert (memory["native"], memory["limit"]) == (status["native_bytes"], 2**30)
    assert shown("Memory limit used") == {rollover.legacy: status["native_bytes"] / 2**30}
    assert rollover.shown("fleet", "Native - logical", ".+") == {
        f"{rollover.legacy} (legacy)": leaked,
        f"{rollover.pool} (pool)": 0,
    }


def test_the_top_row_tells_the_leaking_instance_from_the_sound_one(rollover):
    def tile(title, instance):
        value = rollover.shown("instance", title, instance, rollover.leaking)[instance]
        texts = words(panel("instance", title)["fieldConfig"]["defaults"])
        return {number: text for text, number in texts.items()}.get(value, value)

    assert tile("Leak", rollover.legacy) in ("Growing", "Native leak")
    assert tile("Leak", rollover.pool) == "No growth"
    assert tile("Time to a harmful wrap", rollover.pool) == "Never"
    assert tile("Time to the cliff", rollover.pool) == "Not in sight"
    cliff = tile("Time to the cliff", rollover.legacy)
    assert cliff > 0
    (first,) = panel("fleet", "First cliff")["targets"]
    assert rollover.now(first["expr"], ".+", rollover.leaking) == [
        ({"instance": rollover.legacy}, cliff)
    ]
    assert rollover.shown("instance", "ID counter", rollover.pool) == {}


def test_every_rule_evaluates_and_the_forecast_fired_for_the_right_instance(rollover):
    groups = rollover.ask("rules")["groups"]
    assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}
    fired = rollover.history('ALERTS{alertname="TensorsoakWrapImminent"}', "")
    assert [labels["instance"] for labels, _ in fired] == [rollover.legacy]


def test_one_pass_of_promtool_backfills_every_series_recorded_of_a_trainer(tmp_path):
    (tmp_path / "scraped").mkdir()
    (tmp_path / "filled").mkdir()
    with (
        serving("--rate", 1000) as service,
        running_prometheus(tmp_path / "scraped", [service.url]) as scraped,
    ):
        (up,) = wait_for(lambda: scraped.query("sum_over_time(up[1m]) >= 4"), interval=0.2)
        end = int(up["value"][0])
        span = ["--start", end - 10, "--end", end, "--url", scraped.url]
        output = ["--output-dir", tmp_path / "filled/data"]
        promtool("tsdb", "create-blocks-from", "rules", *span, *output, RULES)
    with running_prometheus(tmp_path / "filled") as backfilled:
        found = backfilled.query('last_over_time({__name__=~"tensorsoak:.+"}[10m])')
    assert len(found) == RULES.read_text().count("- record:") - 1  # less the runner's
