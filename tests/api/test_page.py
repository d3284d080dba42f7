"""The live page, in a real browser against a real server."""

import re

import pytest
from playwright.sync_api import expect

from support.browser import open_page
from support.processes import serving, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("live_page")]

expect.set_options(timeout=30_000)
MARKUP = "<img src=x id=injected>"


@pytest.fixture(scope="module")
def tab():
    with open_page() as page:
        page.on(
            "console",
            lambda note: "Content Security" in note.text and page.errors.append(note.text),
        )
        yield page


@pytest.fixture
def browser(tab):
    tab.set_viewport_size({"width": 1280, "height": 900})
    tab.errors.clear()
    tab.requested.clear()
    yield tab
    tab.unroute_all(behavior="ignoreErrors")
    tab.goto("about:blank")
    assert tab.errors == []


@pytest.fixture
def page(browser, service):
    return visit(browser, service)


def visit(page, service):
    page.goto(service.url)
    expect(page.locator("#state")).to_have_text("running")
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def number(page, id):
    return int(page.locator(f"#{id}").inner_text().replace(",", ""))


def line(page, name):
    """The heights of a series' points, in pixels from the top."""
    points = page.locator(f"polyline.{name}").get_attribute("points")
    return [float(point.split(",")[1]) for point in points.split()]


def reset_to(page, policy):
    page.get_by_label("Policy").select_option(policy)
    press(page, "Reset to it")
    expect(page.locator("#facts")).to_contain_text(f"policy {policy}")


def jump(page, value, unit):
    page.get_by_label("Set the counter").fill(value)
    page.get_by_label("Unit of the jump").select_option(unit)
    press(page, "Jump")


def tab_to(page, target):
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab never reaches {target}")


def test_the_page_allows_no_foreign_code_and_no_framing(service):
    policy = service.get("/").headers["content-security-policy"]
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(
        policy.split("; ")
    )


@pytest.mark.parametrize("name", ["nothing.js", "..%2Fpage.py", "%00"])
def test_only_the_pages_own_files_are_served(service, name):
    assert service.get(f"/static/{name}").json()["status"] == 404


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


def test_the_hosts_memory_is_in_the_forensics_and_no_banner_moves_the_tour(page, service):
    def places():
        found = []
        for width in (390, 800, 1280):
            page.set_viewport_size({"width": width, "height": 900})
            found.append(page.locator("#tour-reset").bounding_box())
        return found

    when_healthy = places()
    service.post("/v1/reset", json={"memory_limit_bytes": 2**22})
    service.put("/v1/faults/model_reload")
    expect(page.locator("#headline")).to_contain_text("out_of_memory")
    expect(page.locator("#host-bytes")).to_have_text(
        f"{service.status()['host_bytes'] / 2**20:.3g} MiB"
    )
    assert places() == when_healthy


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


def test_the_keyboard_is_enough_and_updates_keep_the_focus(page, service):
    policy, button = page.get_by_label("Policy"), page.locator("#faults button").first
    tab_to(page, policy)
    page.keyboard.press("ArrowDown")
    expect(page.locator("#facts")).not_to_have_text(page.locator("#facts").inner_text())
    expect(policy).to_have_value("workaround")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    service.status_when(lambda status: status["policy"] == "workaround")
    tab_to(page, button)
    page.keyboard.press("Space")
    expect(button).to_have_text("Disarm")
    expect(button).to_be_focused()


def test_nothing_sticks_out_of_a_narrow_window(browser, service):
    service.post("/v1/reset", json={"policy": "wide", "start_id": 2**62})
    browser.set_viewport_size({"width": 360, "height": 640})
    page = visit(browser, service)
    expect(page.locator("#census table").first).to_be_visible()
    overflowing = page.evaluate(
        """[...document.querySelectorAll("html, section, dl > div")]
            .filter(each => each.scrollWidth > each.clientWidth).map(each => each.innerText)"""
    )
    assert overflowing == []


def test_text_from_the_server_is_never_markup(page):
    event = {"sequence": 1, "time": 0, "step": 0, "kind": MARKUP, "message": MARKUP, "count": 1}
    page.route("**/v1/events", lambda route: route.fulfill(json={"events": [event]}))
    expect(page.locator("#events p")).to_have_text([MARKUP])
    assert page.locator("#injected").count() == 0


def test_a_token_is_asked_for_and_a_restart_is_survived(browser):
    """One test, because each server takes a second to start."""
    with serving(env={"TENSORSOAK_TOKEN": "right"}) as first:
        page = visit(browser, first)
        press(page, "Pause")
        press(page, "Cancel")
        expect(page.locator("#problem")).to_contain_text("needs its token")
        press(page, "Pause")
        page.locator("#token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.locator("#token-refused")).to_be_visible()
        assert first.status()["state"] == "running"
        page.locator("#token").fill("right")
        page.keyboard.press("Enter")
        expect(page.locator("#state")).to_have_text("paused")
        page.reload()
        press(page, "Resume")  # with no second prompt
        expect(page.locator("#state")).to_have_text("running")
        jump(page, "0", "IDs left")
        wait_for(lambda: len(set(line(page, "native"))) > 1)

    expect(page.locator("#offline")).to_be_visible()
    expect(page.locator("#headline")).to_have_text("No connection")
    press(page, "Reset")
    expect(page.locator("#problem")).to_contain_text("did not answer")
    with serving("--port", first.base_url.port, "--policy", "fixed"):
        expect(page.locator("#facts")).to_contain_text("policy fixed")
        expect(page.locator("#offline")).to_be_hidden()
        expect(page.locator("#problem")).to_be_hidden()
        expect(page.locator("#headline")).to_contain_text("Healthy")
        expect(page.locator("#no-events")).to_be_visible()
        assert len(set(line(page, "native"))) == 1  # the first process's leak is gone


def test_a_double_click_that_meets_the_token_prompt_jumps_once_and_refuses_nothing(browser):
    with serving("--policy", "fixed", env={"TENSORSOAK_TOKEN": "right"}) as guarded:
        page = visit(browser, guarded)
        # In one turn of the page's event loop, so that no click comes after the prompt.
        page.evaluate("for (const id of ['tour-jump', 'tour-jump', 'pause']) window[id].click()")
        page.locator("#token").fill("right")
        page.keyboard.press("Enter")
        expect(page.locator("#state")).to_have_text("paused")
        expect(page.locator("#events")).to_contain_text("the counter was set")
        expect(page.locator("#problem")).to_be_hidden()
        assert guarded.get("/v1/events").text.count("the counter was set") == 1


def test_the_countdown_is_at_the_measured_rate_and_stops_in_a_stall(page, service):
    out_of_reach = 10**7
    service.patch("/v1/trainer", json={"rate": out_of_reach})
    service.post("/v1/counter", json={"ids_left": 20 * out_of_reach})
    expect(page.locator("#time-left")).to_have_text(re.compile(" (min|h)$"))  # and not 20 s
    service.put("/v1/faults/stall", json={"steps_left": 1})
    expect(page.locator("#headline")).to_contain_text("Stalled")
    expect(page.locator("#time-left")).to_have_text("\N{EN DASH}")

    service.delete("/v1/faults/stall")
    expect(page.locator("#headline")).to_contain_text("Healthy")
    with page.expect_request("**/v1/counter") as sent:
        press(page, "1 Jump to the wrap")
    assert sent.value.post_data_json["ids_left"] < out_of_reach


def test_only_what_leaked_is_blamed_up_to_the_memory_limit_and_at_it(page, service):
    service.post("/v1/reset", json={"memory_limit_bytes": 2**25})
    service.put("/v1/faults/function_cache", json={"variant": "fixed"})
    service.after_steps(10)
    service.put("/v1/faults/function_cache", json={"every_steps": 10**9})
    service.patch("/v1/trainer", json={"rate": 200})
    jump(page, "0", "IDs left")
    expect(page.locator("#headline")).to_have_text("Leaking: the rollover")
    service.patch("/v1/trainer", json={"rate": "max"})
    expect(page.locator("#headline")).to_have_text(re.compile("out_of_memory, from the rollover$"))


def assert_steady(page, headline):
    """It comes, and is the only headline through six polls, which take three seconds."""
    expect(page.locator("#headline")).to_have_text(headline)
    for _ in range(6):
        with page.expect_response("**/v1/history*"):
            assert page.locator("#headline").inner_text() == headline


def test_the_banner_follows_faults_patches_and_jumps_with_no_reset_between(page, service):
    stopped = "The leak has stopped"
    service.put("/v1/faults/ownerless_handles", json={"every_steps": 10_000, "summary_bytes": 8})
    assert_steady(page, "Leaking: ownerless_handles")  # 8 bytes every 2.6 s
    press(page, "Disarm ownerless_handles")
    expect(page.locator("#headline")).to_have_text(stopped)

    jump(page, "0", "IDs left")
    expect(page.locator("#headline")).to_have_text("Leaking: the rollover")
    press(page, "2 Patch to fixed")
    expect(page.locator("#facts")).to_contain_text("policy fixed")
    assert page.locator("#headline").inner_text() == stopped  # in the very same update

    for name in ("dropped_tensors", "function_cache", "model_reload"):
        press(page, f"Arm {name}")
        expect(page.locator("#headline")).to_have_text(f"Leaking: {name}")
        page.reload()
        expect(page.locator("#headline")).to_have_text(f"Leaking: {name}")
        page.get_by_label(f"Variant of {name}").select_option("fixed")
        press(page, f"Arm {name}")
        expect(page.locator("#headline")).to_have_text(stopped)
    assert_steady(page, stopped)

    press(page, "Pause")
    expect(page.locator("#headline")).to_have_text("Paused")
    expect(page.locator("#explanation")).to_contain_text("function instances")
    press(page, "Resume")
    press(page, "Arm stall")
    expect(page.locator("#headline")).to_contain_text("Stalled")
    press(page, "Disarm stall")
    expect(page.locator("#headline")).to_have_text(stopped)

    service.patch("/v1/trainer", json={"policy": "workaround"})
    press(page, "1 Jump to the wrap")  # and so into what the rollover leaked
    expect(page.locator("#headline")).to_have_text("A collision is coming")
    expect(page.locator("#headline")).to_contain_text(re.compile("after a collision|Collided"))


def test_cured_variants_stay_healthy_through_a_wrap(page, service):
    service.post("/v1/reset", json={"policy": "fixed"})
    for fault in service.get("/v1/faults").json()["faults"]:
        page.get_by_label(f"Variant of {fault['name']}").select_option("fixed")
        press(page, f"Arm {fault['name']}")
    jump(page, "1", "seconds left")
    assert_steady(page, "Healthy: nothing has leaked")
    assert service.status()["wraps"] == 1
