"""What Grafana's own components show through the incident in story.py, on a real Prometheus."""

import json

import pytest
from boards import BOARDS
from renderer import PICTURES, View, open_renderer
from story import MOMENTS, RESTART, WRAP, Story

from support.processes import run_cli

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

MINUTES, DAY = 300, 86_400
each_zoom = pytest.mark.parametrize("zoom", [MINUTES, DAY], ids=["5m", "24h"])

# 2^31 IDs at 20,000 a second last 1.24 days. 8 GiB at 19 MB a second last 452 s.
RUNNING, LEVEL, NO_CLIFF = "green Running", "green No growth", "green Not in sight"
LAP, EMPTY, LEGACY = "green 1.24 days", "green 0%", "blue legacy"
LEAK, WRAPPED, UNKNOWN, NO_DATA = "red Native leak", "red Wrapped", "grey Unknown", "grey No data"
INSTANCE_TILES = {
    "healthy": [RUNNING, LEVEL, LAP, NO_CLIFF, EMPTY, LEGACY],
    "near-the-wrap": [RUNNING, LEVEL, "red 4 mins", NO_CLIFF, EMPTY, LEGACY],
    "leaking": [RUNNING, LEAK, WRAPPED, "red 2.03 mins", "orange 73%", LEGACY],
    "crashed": ["red Failed", LEAK, WRAPPED, "red Reached", "red 100%", LEGACY],
    "down": ["red Down", LEAK, UNKNOWN, UNKNOWN, NO_DATA, NO_DATA],
    "restarted": ["orange Restarted", LEAK, LAP, UNKNOWN, EMPTY, LEGACY],
    "cured": [RUNNING, LEVEL, "green Never", NO_CLIFF, EMPTY, "blue fixed"],
    "no-data": [NO_DATA] * 6,
}


def every(seconds):
    return pytest.param(seconds, id=f"{seconds}s", marks=pytest.mark.xdist_group(f"drawn{seconds}"))


class Grafana:
    """Its data source is the shipped one, which expects a scrape every second."""

    def __init__(self, story, prometheus, renderer):
        self.story, self.prometheus, self.renderer = story, prometheus, renderer

    def view(self, board, moment, zoom):
        instance = "trainer" if board == BOARDS["instance"] else ".+"
        return View(self.story.time_of(moment), zoom, instance)

    def read(self, board, moment, zoom, *types):
        return self.renderer.read(self.prometheus, board, self.view(board, moment, zoom), types)

    def draw(self, name, moment, zoom):
        PICTURES.mkdir(parents=True, exist_ok=True)
        path = PICTURES / f"test-{name}-every-{self.story.every}s.png"
        view = self.view(BOARDS[name], moment, zoom)
        return self.renderer.draw(self.prometheus, BOARDS[name], view, path)


@pytest.fixture(scope="module", params=[every(1), every(30)])
def grafana(request, tmp_path_factory):
    story = Story(request.param)
    with open_renderer() as renderer, story.prometheus(tmp_path_factory.mktemp("story")) as server:
        yield Grafana(story, server, renderer)


def top_row(board, shown):
    tiles = (p for p in board["panels"] if p["type"] == "stat" and p["gridPos"]["y"] == 0)
    return [f"{value['color']} {value['text']}" for p in tiles for value in shown[p["title"]]]


def texts(rows, *columns):
    return [tuple(row[column]["text"] for column in columns) for row in rows]


@each_zoom
def test_the_instances_tiles_tell_each_moment(grafana, zoom):
    board = BOARDS["instance"]
    shown = {m: top_row(board, grafana.read(board, m, zoom, "stat")) for m in MOMENTS}
    assert shown == INSTANCE_TILES


@each_zoom
def test_the_fleets_tiles_name_the_instance_and_ignore_the_rehearsal(grafana, zoom):
    def named(tile):
        who = "Every instance" if tile in (RUNNING, LEVEL, NO_CLIFF, "green Never") else "trainer"
        return tile if tile == NO_DATA else tile.replace(" ", f" {who}: ", 1)

    board = BOARDS["fleet"]
    shown = {m: top_row(board, grafana.read(board, m, zoom, "stat")) for m in MOMENTS}
    assert shown == {m: list(map(named, tiles[:4])) for m, tiles in INSTANCE_TILES.items()}


def test_the_tables_put_the_gravest_first_and_say_since_when(grafana):
    shown = grafana.read(BOARDS["fleet"], "down", MINUTES, "table")
    assert texts(shown["Instances"], "Instance", "State", "Leak", "Memory limit used", "Role") == [
        ("trainer", "Down", "Native leak", "No data", ""),
        ("neighbour", "Running", "No growth", "0%", ""),
        ("rounds", "Running", "Logical leak", "65%", "Rehearsal"),
    ]
    alerts = shown["Alerts in the last 24 hours"]
    assert texts(alerts, "Status", "Instance") == [
        *[("Critical", "trainer")] * 4,
        *[("Ended", "trainer")] * 2,
    ]
    assert texts(alerts, "Alert", "Since", "Meaning", "Runbook")[3] == (
        "TensorsoakNativeLeak",
        f"2026-01-01 12:00:{grafana.story.every:02}",
        "Native tensors outgrow logical ones.",
        "runbook.md#tensorsoaknativeleak",
    )

    later = grafana.read(BOARDS["fleet"], "cured", MINUTES, "table")["Alerts in the last 24 hours"]
    assert set(texts(later, "Status")) == {("Ended",)}
    assert ("TensorsoakTargetDown", "2026-01-01 12:09:00") in texts(later, "Alert", "Since")


def test_the_instance_is_drawn_with_its_crash_and_restart_marked(grafana):
    shown = grafana.draw("instance", "restarted", MINUTES)
    assert [mark["name"] for mark in shown["marks"]] == ["Failures", "Restarts"]
    assert shown["marks"][1]["time"] == 1000 * (WRAP + RESTART)
    assert shown["Memory"] == ["native", "native + host", "resident", "limit"]
    assert shown["Allocation rate"] == ["handles", "steps"]
    page = grafana.renderer.page
    for text in ("Restarted", "Native leak", "TensorsoakRestarting", "native + host"):
        assert page.get_by_text(text, exact=True).first.is_visible()


def test_the_fleet_is_drawn_with_a_line_for_each_instance_but_the_rehearsal(grafana):
    shown = grafana.draw("fleet", "restarted", DAY)
    assert [mark["name"] for mark in shown["marks"]] == ["Failures", "Restarts"]
    for title in ("Native - logical", "Memory limit used", "Resident memory", "Allocation rate"):
        assert sorted(shown[title]) == ["neighbour (fixed)", "trainer (legacy)"]
    assert not any("rounds" in legend for legend in shown["Alert timeline"])
    assert grafana.renderer.page.get_by_text("Rehearsal", exact=True).is_visible()


def test_a_counters_tile_counts_down_and_starts_again_after_a_restart(grafana, tmp_path):
    counter = 'tensorsoak_next_id{instance="trainer"}=int32'
    flags = ["--counter", counter, "--scrape-interval", f"{grafana.story.every}s"]
    assert run_cli("dashboards", tmp_path, *flags).returncode == 0
    board = json.loads((tmp_path / "grafana/counters.json").read_text())
    expected = {
        "leaking": ["red trainer: Overflowed"],
        "no-data": [NO_DATA],
    }
    if grafana.story.every > 1:  # at 1 s, most of the counter's short history is its jump
        expected["restarted"] = ["green trainer: 1.24 days"]
        expected["near-the-wrap"] = ["red trainer: 4 mins"]
    assert {m: top_row(board, grafana.read(board, m, DAY, "stat")) for m in expected} == expected
