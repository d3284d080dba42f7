"""The page's buttons and fields send what the user meant, and show the answer."""

import re

from playwright.sync_api import expect

from support.live_page import IN_ONE_BROWSER, jump, line, number, press
from support.processes import wait_for

pytestmark = IN_ONE_BROWSER


def reset_to(page, policy):
    page.get_by_label("Policy").select_option(policy)
    press(page, "Reset to it")
    expect(page.locator("#facts")).to_contain_text(f"policy {policy}")


def test_the_three_buttons_lead_through_a_rollover(page, service):
    headline = page.locator("#headline")
    expect(headline).to_contain_text("Healthy")
    widths = page.locator("#counts-chart").evaluate(
        "chart => [...chart.querySelectorAll('polyline')].map(l => getComputedStyle(l).strokeWidth)"
    )
    live, native, logical = (float(width.removesuffix("px")) for width in widths)
    assert live > native > logical  # so that none hides the one drawn before it

    press(page, "1 Jump to the wrap")
    expect(headline).to_contain_text("Leaking")
    expect(page.locator("#events li").first).to_contain_text("turned negative")
    assert number(page, "next-id") < 0

    press(page, "2 Patch to fixed")
    expect(page.locator("#facts")).to_contain_text("policy fixed")
    assert headline.inner_text() == "The leak has stopped"
    assert (number(page, "logical"), number(page, "native")) == (17, service.status()["native"])
    assert line(page, "native")[-1] < line(page, "logical")[-1]
    press(page, "Refresh")
    expect(page.locator("#census tr.suspect").first).to_contain_text("0x80000000")

    press(page, "3 Reset to legacy")
    expect(headline).to_contain_text("Healthy")
    expect(page.locator("#census-total")).to_contain_text("17 tensors hold")
    assert [url for url in page.requested if not url.startswith(f"{service.url}/")] == []

    page.reload()
    expect(page.locator("#native")).to_have_text("17")
    # The leak is still drawn, above the newest sample once that is from after the reset.
    wait_for(lambda: min(heights := line(page, "native")) < heights[-1] - 50)


def test_a_failure_is_shown_and_a_refusal_stays_only_while_it_is_true(page, service):
    jump(page, "0", "as next ID")
    failure = service.status_when(lambda status: status["failure"])["failure"]
    expect(page.locator("#headline")).to_contain_text(failure["kind"])
    expect(page.locator("#explanation")).to_contain_text(failure["message"])
    expect(page.locator("#census")).to_contain_text("Newest orphans")
    press(page, "Jump")
    expect(page.locator("#problem")).to_contain_text("The trainer has failed. Press Reset")
    service.post("/v1/reset")  # by somebody else, so the page has to notice
    expect(page.locator("#state")).to_have_text("running")
    expect(page.locator("#problem")).to_be_hidden()


def test_a_decimal_comma_is_refused_rather_than_misread(page):
    jump(page, "1,5", "seconds left")
    expect(page.locator("#problem")).to_contain_text("“1,5” is not a number")
    jump(page, "1.5", "IDs left")
    expect(page.locator("#problem-text")).to_have_text("IDs left should be a whole number.")
    page.get_by_label("Set the counter").fill("15")
    expect(page.locator("#problem")).to_be_hidden()


def test_numbers_are_read_however_they_are_written(page, service):
    service.patch("/v1/trainer", json={"paused": True})
    for text, unit, next_id in [
        (".5", "seconds left", 2**31 - 10_000),
        ("1e6", "IDs left", 2**31 - 10**6),
        ("0x80000000", "as next ID", -(2**31)),
        ("0x80000000", "IDs left", 0),
    ]:
        jump(page, text, unit)
        expect(page.locator("#next-id")).to_have_text(f"{next_id:,}")
    written = {
        **{"+5": "5", "5.": "5", "007": "7", "\u22125": "-5", "1.50E3": "1500", "25e-1": "25e-1"},
        **{"1 000": "1000", "1_000.5": "10005e-1", " 0XfF ": "255", "-0x10": "-16"},
        "9.007199254740993e15": str(2**53 + 1),
        **dict.fromkeys(["", ".", "e5", "0,500", "1,0000", "12,34", "1e9999", "--1", "NaN", "0x"]),
    }
    read = page.evaluate(
        """async texts => {
            const { numberAsJson } = await import("./static/numbers.js");
            return Object.fromEntries(texts.map(text => [text, numberAsJson(text)]));
        }""",
        list(written),
    )
    assert read == written


def test_pool_has_no_counter_and_wide_keeps_every_digit(page, service):
    reset_to(page, "pool")
    expect(page.locator("#no-counter")).to_be_visible()
    reset_to(page, "wide")
    press(page, "Pause")
    expect(page.locator("#state")).to_have_text("paused")
    odd = 2**53 + 1
    jump(page, f"{odd:,}", "as next ID")
    expect(page.locator("#next-id")).to_have_text(f"{odd:,}")
    assert service.status()["next_id"] == odd
    assert number(page, "ids-left") == 2**63 - odd


def test_a_fault_is_armed_as_the_chosen_variant_and_disarmed(page, service):
    def armed():
        faults = service.get("/v1/faults").json()["faults"]
        return {fault["name"]: fault["parameters"]["variant"] for fault in faults if fault["armed"]}

    page.get_by_label("Variant of dropped_tensors").select_option("finalizer")
    press(page, "Arm dropped_tensors")
    expect(page.locator("#headline")).to_have_text("Memory waits for the collector")
    assert armed() == {"dropped_tensors": "finalizer"}
    expect(page.locator("#faults li.armed")).to_contain_text(re.compile("Fired: [1-9]"))
    press(page, "Disarm dropped_tensors")
    expect(page.locator("#headline")).to_have_text("Memory was left uncollected")
    expect(page.get_by_label("Arm dropped_tensors", exact=True)).to_be_visible()
    assert armed() == {}


def test_another_variant_keeps_the_pace_and_an_expired_fault_can_be_armed_again(page, service):
    def fault():
        faults = service.get("/v1/faults").json()["faults"]
        return next(each for each in faults if each["name"] == "function_cache")

    path, row = "/v1/faults/function_cache", page.locator("#faults li", has_text="function_cache")
    service.put(path, json={"every_steps": 777, "expires_in_seconds": 7200})
    expect(row).to_contain_text("Armed as broken for 2 h")
    page.get_by_label("Variant of function_cache").select_option("fixed")
    press(page, "Arm function_cache")
    expect(row).to_contain_text("Armed as fixed.")
    assert fault()["parameters"]["every_steps"] == 777
    service.put(path, json={"variant": "fixed", "expires_in_seconds": 0.01})
    press(page, "Arm function_cache")
    expect(row).to_contain_text("Armed as fixed.")
    assert (fault()["armed"], fault()["expires_in_seconds"]) == (True, None)


def test_the_warning_of_a_jump_is_shown_until_the_next_jump(page, service):
    service.post("/v1/reset", json={"policy": "workaround"})
    jump(page, "-1e6", "as next ID")
    expect(page.locator("#headline")).to_have_text("A collision is coming")
    expect(page.locator("#problem")).to_contain_text("ID 0 belongs to a live tensor")
    service.post("/v1/counter", json={"next_id": 10**9})
    expect(page.locator("#problem")).to_be_hidden()


def test_a_policy_that_was_never_applied_is_marked_and_then_dropped(page):
    page.get_by_label("Policy").select_option("pool")
    expect(page.locator("#policy-hint")).to_contain_text("Not applied yet")
    press(page, "3 Reset to legacy")
    expect(page.get_by_label("Policy")).to_have_value("legacy")
    expect(page.locator("#policy-hint")).not_to_contain_text("Not applied yet")


def test_a_fast_forward_shows_its_progress_and_is_cancelled(page, service):
    service.post("/v1/reset", json={"policy": "fixed"})
    page.get_by_label("Really allocate").fill("1,000,000,000,000")
    press(page, "Fast-forward")
    expect(page.locator("#time-left")).to_have_text(re.compile(r" (s|min)$"))
    press(page, "Cancel")
    expect(page.locator("#forward-state")).to_contain_text("cancelled")
    progress = service.status()["fast_forward"]
    assert progress["ids"] == 10**12
    expect(page.locator("#forward-state")).to_have_text(f"cancelled: {progress['done']:,} IDs")
