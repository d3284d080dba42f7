"""The report in a real browser, opened from a file."""

import shlex
from dataclasses import replace
from itertools import product

import pytest

from support.browser import open_page
from support.judgements import HOUR, MIB, fleet, judgement_of, leaking, one_leak, symptom_of
from tensorsoak_judge.report.layout import judgement_page
from tensorsoak_judge.report.page import write_page
from tensorsoak_judge.report.table import Table
from tensorsoak_judge.verdict.findings import Forecast

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("report_page")]

MARKUP = "</script><img src=x onerror=alert(1)><b>{{7*7}}</b>&amp;%{y}"
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
ZONE = "Asia/Tokyo"
Y_RANGE = "box => box.layout.yaxis.range"


@pytest.fixture(scope="module")
def tabs():
    """They are shared, since a new tab takes seconds to compile Plotly."""
    with open_page(timezone_id=ZONE) as desktop:
        yield desktop, desktop.context.browser.new_page(timezone_id=ZONE, **PHONE)


@pytest.fixture
def visit(tabs, tmp_path):
    """Opens a report in a zone that is not the source's, and checks that it stays offline."""
    trouble, path = [], tmp_path / "report.html"
    listeners = {
        "pageerror": lambda error: trouble.append(error),
        "request": lambda asked: asked.url == path.as_uri() or trouble.append(asked.url),
    }

    def open_report(report, on_phone=False):
        write_page(path, report)
        tab = tabs[on_phone]
        tab.emulate_media(color_scheme="light")
        tab.goto(path.as_uri())
        tab.wait_for_selector(".js-line", state="attached")
        return tab

    for tab, listener in product(tabs, listeners.items()):
        tab.on(*listener)
    yield open_report
    for tab, listener in product(tabs, listeners.items()):
        tab.remove_listener(*listener)
    assert trouble == []


def page_of(judgement, **more):
    return judgement_page(judgement, "a title", ["tensorsoak"], **more)


def hover_text(tab):
    tab.locator(".nsewdrag").first.hover(force=True)
    return tab.wait_for_selector(".hoverlayer .legend").text_content()


def test_a_phones_first_screen_names_every_pod_in_trouble_and_the_forecast(visit):
    forecast = Forecast("pod=api-03", 50.0, "the ID counter wraps in 50 s")
    tab = visit(page_of(fleet(forecasts=(forecast,), notes=("cpu is not judged",))), on_phone=True)
    header = tab.locator("header")
    assert header.bounding_box()["height"] < 844
    wanted = ["api-27", "13:00:00 UTC", "api-03", "wraps in 50 s", "api-28", "2 KiB/s", "19:00 UTC"]
    places = [header.inner_text().index(text) for text in (*wanted, "api-17", "3 of 30")]
    assert places == sorted(places)
    assert "cpu is not judged" in tab.inner_text(".notes")


def test_on_a_phone_nothing_is_cut_and_a_swipe_scrolls(visit):
    wide = Table("Wide", list("abcdefgh"), [["0x80000000"] * 7 + ["119,856"]])
    report = page_of(one_leak("A" * 300))
    tab = visit(replace(report, sections=[*report.sections, wide]), on_phone=True)
    edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    assert max(tab.locator("td, h1, .legend button, .main-svg").evaluate_all(edges)) <= 390
    chart = tab.locator(".chart")
    chart.scroll_into_view_if_needed()
    before, top = chart.evaluate("box => box.layout.xaxis.range"), tab.evaluate("scrollY")
    y, touch = chart.bounding_box()["y"] + 60, tab.context.new_cdp_session(tab)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 5, "touchEnd"]):
        points = [] if kind == "touchEnd" else [{"x": 150 + 12 * step, "y": y + 25 * step}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    tab.wait_for_function("top => scrollY < top", arg=top)
    assert chart.evaluate("box => box.layout.xaxis.range") == before


def test_a_small_leak_on_a_high_base_fills_its_chart_and_a_zoom_rescales_it(visit):
    tab = visit(page_of(one_leak(level=8192 * MIB, onset=0, rate=61 * MIB / (10 * HOUR))))
    chart, area = tab.locator(".chart"), tab.locator(".nsewdrag").bounding_box()
    low, high = whole = chart.evaluate(Y_RANGE)
    assert 61 < (high - low) * 1024 < 80
    middle = area["y"] + area["height"] / 2
    tab.mouse.move(area["x"] + 0.4 * area["width"], middle)
    tab.mouse.down()
    tab.mouse.move(area["x"] + 0.6 * area["width"], middle, steps=3)
    tab.mouse.up()
    bottom = "document.querySelector('.chart').layout.yaxis.range[0]"
    tab.wait_for_function(f"() => {bottom} > {low}")
    low, high = chart.evaluate(Y_RANGE)
    assert 11 < (high - low) * 1024 < 16
    tab.mouse.dblclick(area["x"] + 50, middle)
    tab.wait_for_function(f"() => {bottom} === {whole[0]}")
    tab.get_by_label("From zero").check()
    tab.wait_for_function(f"() => {bottom} <= 0")


def test_marks_and_hover_are_on_the_sources_clock_and_in_its_unit(visit):
    tab = visit(page_of(one_leak(onset=8 * HOUR), actions=[(HOUR, "jump")]))
    marks = tab.locator(".chart").evaluate("box => box.layout.annotations.map(a => [a.x, a.text])")
    assert marks == [["2025-03-01 07:00:00.000", " 1 "], ["2025-03-01 14:00:00.000", "leak begins"]]
    assert "2025-03-01 11:0" in (hovered := hover_text(tab))
    assert "400 MiB" in hovered


def test_a_file_with_no_clock_is_charted_by_row(visit):
    tab = visit(page_of(one_leak(by_row=True)))
    assert tab.text_content(".xtitle") == "row"
    assert tab.locator(".chart").evaluate("box => box.layout.shapes[0].x0") == 14_401


def test_the_page_and_its_charts_follow_the_dark_theme(visit):
    tab = visit(page_of(one_leak()))
    backgrounds = """() => [...document.querySelectorAll('header, .main-svg:first-child')]
        .map(one => Number(getComputedStyle(one).backgroundColor.match(/\\d+/)[0]))"""
    assert tab.evaluate(backgrounds) == [255, 255]
    tab.emulate_media(color_scheme="dark")
    tab.wait_for_function(f"() => ({backgrounds})().every(red => red < 40)")


def test_a_name_in_the_legend_hides_its_line(visit):
    leak = leaking("heap", rate=20_000.0)
    tab = visit(page_of(judgement_of([leak, leaking("rss")], [symptom_of(leak)])))
    tab.get_by_role("button", name="heap").click()
    tab.wait_for_function("() => document.querySelectorAll('.js-line').length === 1")
    assert tab.locator(".chart").evaluate(Y_RANGE)[1] < 460


def test_users_text_stays_text_and_the_command_is_safe_to_share(visit):
    command = ["tensorsoak", "judge", "http://me:hunter2@host/m?token=hunter2&a=1", MARKUP]
    report = judgement_page(one_leak(MARKUP, target=MARKUP), MARKUP, command, [(30, MARKUP)])
    table = Table(MARKUP, [MARKUP], [[MARKUP]], MARKUP)
    report = replace(report, remark=MARKUP, description=MARKUP, sections=[*report.sections, table])
    tab = visit(report)
    assert tab.inner_text("h1") == f"Host leak: {MARKUP} grows."
    assert tab.locator("img").count() == 0
    assert MARKUP in hover_text(tab)
    assert "hunter2" not in tab.content()
    words = shlex.split(tab.inner_text("#command"))
    assert words == ["tensorsoak", "judge", "http://host/m?token=REDACTED&a=1", MARKUP]
