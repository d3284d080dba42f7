"""The dashboards and provisioning files, as files."""

import json
import os
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from boards import BOARDS, FOLDER, RUNNERS, annotations, filled, panel, words
from promtool import Case, verify
from service_model import FUNCTION_CACHE, HALF, MB, change, reset, scrapes

UNITS = {"none", "short", "s", "bytes", "percentunit", "cps"}  # IDs from Grafana's unit list
DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}

each_board = pytest.mark.parametrize("name", BOARDS)


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")
def test_the_committed_files_are_current():
    from tensorsoak.dashboards.generate import render  # the SDK is slow to import

    generated = render()
    assert set(FOLDER.iterdir()) < set(generated)
    committed = {path: path.read_text() for path in generated}
    assert committed == generated, "run: python -m tensorsoak.dashboards.generate"


def test_both_match_grafanas_schema():
    if not (path := os.environ.get("TENSORSOAK_TEST_GRAFANA_SCHEMA")):
        pytest.skip("TENSORSOAK_TEST_GRAFANA_SCHEMA does not name Grafana's dashboard schema")
    schema = json.loads(Path(path).read_text())
    # Grafana takes any value in these two, and the SDK itself writes strings there. The schema
    # says "object", which would refuse every override by name.
    for definition, key in (("MatcherConfig", "options"), ("DynamicConfigValue", "value")):
        schema["definitions"][definition]["properties"][key] = True
    validator = jsonschema.Draft7Validator(schema)
    assert not validator.is_valid(BOARDS["fleet"] | {"panels": [{"type": "stat", "titel": ""}]})
    for board in BOARDS.values():
        validator.validate(board)


@each_board
def test_it_keeps_the_linters_conventions(name):
    board = BOARDS[name]
    assert not {"id", "__inputs"} & set(board)
    assert board["editable"] is False
    assert [v["name"] for v in board["templating"]["list"]] == ["datasource", "job", "instance"]
    for each in board["panels"]:
        assert each["title"] and each["description"]
        assert each["fieldConfig"]["defaults"]["unit"] in UNITS
        assert each["datasource"] == DATASOURCE
    for query in [t for each in board["panels"] for t in each["targets"]] + annotations(name):
        assert query["datasource"] == DATASOURCE
        selectors = re.findall(
            r"\b((?:tensorsoak|process_|ALERTS|up\b)[\w:]*)(.{0,40})", query["expr"]
        )
        assert selectors
        for metric, rest in selectors:
            assert ":" not in metric, "imported data has no recorded series"
            is_selected = bool(re.match(r'{job=~"\$job", instance=~?"\$instance"', rest))
            assert is_selected != bool(RUNNERS.match(metric + rest))


@each_board
def test_panels_fill_the_grid_without_overlapping(name):
    places = [each["gridPos"] for each in BOARDS[name]["panels"]]
    cells = [(p["y"] + y, p["x"] + x) for p in places for y in range(p["h"]) for x in range(p["w"])]
    height = max(p["y"] + p["h"] for p in places)
    assert sorted(cells) == [(y, x) for y in range(height) for x in range(24)]
    assert len({each["id"] for each in BOARDS[name]["panels"]}) == len(places)


@each_board
def test_tiles_show_the_present_and_charts_name_their_lines(name):
    for each in BOARDS[name]["panels"]:
        options, config = each["options"], each["fieldConfig"]
        assert len({target["refId"] for target in each["targets"]}) == len(each["targets"])
        if each["type"] == "stat":
            assert options["reduceOptions"]["calcs"] == ["lastNotNull"]
            assert all(t["instant"] and "$__" not in t["expr"] for t in each["targets"])
            assert config["defaults"]["noValue"]
            assert config["defaults"]["thresholds"]["steps"][0]["color"] not in ("red", "green")
        if each["type"] == "timeseries":
            legends = {target["legendFormat"] for target in each["targets"]}
            assert options["legend"]["showLegend"] and all(legends)
            assert {override["matcher"]["options"] for override in config["overrides"]} <= legends


def test_the_wrap_tile_changes_colour_where_the_alerts_fire():
    config = panel("instance", "Time to a harmful wrap")["fieldConfig"]["defaults"]
    starts = {step["color"]: step["value"] for step in config["thresholds"]["steps"]}
    assert (starts["orange"], starts["green"]) == (30 * 60, 6 * 3600)


def test_every_event_is_marked_once_though_scrapes_are_far_apart_and_some_fail(tmp_path):
    (jumps, *_) = annotations("instance")
    key = ("tensorsoak_events_total", 'kind="jump"')
    # A jump every 45 s, a scrape every 15 s, and every fourth scrape fails.
    run = [
        None if second % 15 else {("up", ""): 0} if second % 60 == 45 else {key: second // 45}
        for second in range(451)
    ]
    marks = f"count_over_time(({filled(jumps['expr'], '$instance')})[450s:{jumps['step']}])"
    verify(tmp_path, {"a": Case(run, values=[(450, marks, 10)])}, evaluate_every=450, rules=())


def test_the_timeline_and_every_column_have_data_when_there_is_nothing_to_show(tmp_path):
    columns = panel("fleet", "Instances")["targets"][:-2]
    queries = [*columns, *(panel(name, "Alert timeline")["targets"][0] for name in BOARDS)]
    values = [(5, f"count({filled(query['expr'], '$instance')})", 1) for query in queries]
    scripts = {"paused": {0: change(state="paused")}, "down": {0: change(up=False)}}
    verify(tmp_path, {name: Case(scrapes(s, 5), values=values) for name, s in scripts.items()})


def test_the_top_row_follows_patches_pauses_stalls_and_uploads(tmp_path):
    def shows(second, title, shown):
        tile = panel("instance", title)
        value = words(tile["fieldConfig"]["defaults"])[shown] if isinstance(shown, str) else shown
        return second, filled(tile["targets"][0]["expr"], "$instance"), value

    wrap, cliff = "Time to a harmful wrap", "Time to the cliff"
    rollover = {5: change(next_id=-HALF), 30: change(policy="fixed"), 55: reset(policy="pool")}
    seconds_to_fill = (2**30 - 190_000) / (3 * MB)
    cases = {
        "rollover": Case(
            scrapes(rollover, 55),
            {29: "NativeLeak"},
            [
                *(shows(0, title, "Unknown") for title in ("Leak", wrap, cliff)),
                shows(4, "Leak", "No growth"),
                shows(4, wrap, round((HALF - 17) / 20_000) - 4),
                shows(4, cliff, "Not in sight"),
                shows(10, "Leak", "Growing"),
                shows(10, wrap, "Wrapped"),
                shows(29, "Leak", "Native leak"),
                shows(54, "Leak", "Native leak"),
                shows(54, wrap, "Never"),
                shows(55, wrap, "Never"),
            ],
        ),
        "patched before an alert": Case(
            scrapes({5: change(next_id=-HALF), 8: change(policy="fixed"), 40: reset()}, 55),
            values=[shows(30, "Leak", "Has leaked"), shows(40, "Leak", "No growth")],
        ),
        "bytes": Case(
            scrapes({0: change(gains=FUNCTION_CACHE), 40: change(state="failed")}, 55),
            {30: "NativeBytesLeak", 41: "NativeBytesLeak TrainingFailed"},
            [
                shows(10, cliff, round(seconds_to_fill - 10)),
                shows(30, "Leak", "Native bytes leak"),
                shows(41, "State", "Failed"),
                shows(41, wrap, "Not training"),
                shows(50, cliff, "Not training"),
            ],
        ),
        "uploads": Case(
            scrapes(
                {0: change(logical=30_000, gains={"native": 250}), 30: change(next_id=-HALF)}, 55
            ),
            {29: "", 55: "NativeLeak"},
            [shows(20, "Leak", "Uploading"), shows(35, "Leak", "Growing")],
        ),
        "stall": Case(
            scrapes({5: change(stalled=True)}, 55),
            {55: "TrainingStalled"},
            [
                shows(10, "State", "Running"),
                shows(30, "State", "Stalled"),
                shows(30, wrap, "Unknown"),
            ],
        ),
        "states": Case(
            scrapes({5: change(state="paused"), 50: change(up=False)}, 55),
            values=[
                shows(4, "State", "Running"),
                shows(5, "State", "Paused"),
                shows(20, "Leak", "Not training"),
                shows(50, "State", "Down"),
            ],
        ),
    }
    verify(tmp_path, cases)


def test_provisioning_points_where_the_deployment_mounts():
    folder = FOLDER.parent / "provisioning"
    (source,) = yaml.safe_load((folder / "datasources/prometheus.yml").read_text())["datasources"]
    (provider,) = yaml.safe_load((folder / "dashboards/tensorsoak.yml").read_text())["providers"]
    assert (source["type"], source["url"]) == (DATASOURCE["type"], "$PROMETHEUS_URL")
    assert provider["options"]["path"] == "/var/lib/grafana/dashboards"
