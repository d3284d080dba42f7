import json
import shlex

import numpy as np
import pytest

from support.browser import open_page
from tensorsoak_judge.recording import Role, Series, Unit
from tensorsoak_judge.report.charts import downsample
from tensorsoak_judge.report.page import Table, write_report
from tensorsoak_judge.report.summary import as_json, as_text, sentence
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.findings import Judgement, Kind, SeriesFinding, Symptom, Verdict

MARKUP = "</script><img src=x onerror=alert(1)><b>{{7*7}}</b>&amp;%{y}"
TIMES = np.arange(100.0)


def leak_in(name, rate=10.0):
    leaking = Series(name, TIMES, np.maximum(0, TIMES - 40) * 10, Role.NATIVE, Unit.COUNT)
    flat = Series("rss", TIMES, np.full(100, 2e8), Role.MEMORY, Unit.BYTES)
    findings = (
        SeriesFinding(leaking, Verdict.LEAK, "grows", onset=40.0, rate_per_second=rate),
        SeriesFinding(flat, Verdict.CLEAN, "is flat", detectable_rate_per_second=2048.0),
    )
    return Judgement(Verdict.LEAK, (Symptom(Kind.NATIVE_LEAK, f"{name} grows", 40.0),), findings)


def test_the_json_is_strict():
    result = json.loads(json.dumps(as_json(leak_in("x", rate=np.nan)), allow_nan=False))
    assert (result["format"], result["verdict"], result["kinds"]) == (1, "leak", ["native_leak"])
    assert result["diagnosis"] == "native_leak"
    assert (result["series"][0]["onset"], result["series"][0]["rate_per_second"]) == (40, None)


def test_a_name_cannot_steer_the_terminal():
    text = as_text(leak_in("a\x1b[2J\nb\u202e"))
    assert r"a\x1b[2J\nb\u202e  leak" in text
    assert text.replace("\n", "").isprintable()


def test_nothing_to_judge_still_has_a_sentence():
    assert "no series" in sentence(Judgement(Verdict.INCONCLUSIVE, (), ()))


@pytest.mark.parametrize(
    ("rate", "unit", "text"),
    [(2**20, Unit.BYTES, "1 MiB/s"), (512, Unit.BYTES, "30 KiB/min"), (0.01, Unit.COUNT, "36/h")],
)
def test_a_rate_is_given_per_a_period_that_suits_it(rate, unit, text):
    assert wording.rate(rate, Series("x", unit=unit)) == text


def test_downsampling_keeps_the_ends_the_spikes_and_the_dips():
    values = np.zeros(100_000)
    values[[777, 55_555]] = 9, -9
    times, kept = downsample(np.arange(100_000.0), values, points=200)
    assert len(times) <= 200
    assert (times[0], times[-1]) == (0, 99_999)
    assert (times[kept.argmax()], times[kept.argmin()]) == (777, 55_555)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(
        path,
        leak_in(MARKUP),
        title=MARKUP,
        command=["tensorsoak", "judge", "http://me:hunter2@host/m?token=hunter2&a=1", MARKUP],
        marks=[(30, MARKUP)],
        outcome=("passed", MARKUP),
        tables=[Table(MARKUP, [MARKUP], [[MARKUP]], MARKUP)],
        context=[Series("steps", TIMES, TIMES, Role.PROGRESS, Unit.COUNT)],
    )
    assert "hunter2" not in path.read_text()
    with open_page(viewport={"width": 400, "height": 900}) as page:
        page.goto(path.as_uri())
        page.wait_for_selector(".chart >> nth=2 >> .js-line", state="attached")
        yield page


def test_the_page_draws_its_charts_offline_and_fits_a_phone(page):
    assert (page.errors, page.requested) == ([], [page.url])
    assert page.locator(".js-line").count() == 3
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_the_action_and_the_onset_are_marked_where_they_happened(page):
    marks = page.locator(".chart").first.evaluate(
        "c => c.layout.annotations.map(a => [a.x, a.text])"
    )
    assert marks == [[30, " 1 "], [40, "leak begins"]]


def test_names_stay_text_in_the_page_and_in_the_charts(page):
    assert page.inner_text("h1") == f"Native leak: {MARKUP} grows."
    assert page.locator("img").count() == 0
    page.locator(".nsewdrag").first.hover(force=True)
    assert MARKUP in page.text_content(".hoverlayer .legendtext")


def test_the_command_is_quoted_for_a_shell(page):
    words = shlex.split(page.inner_text("#command"))
    assert words == ["tensorsoak", "judge", "http://host/m?token=REDACTED&a=1", MARKUP]
