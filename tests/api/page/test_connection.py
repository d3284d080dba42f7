"""The page with a service that wants a token, goes away, and comes back."""

from playwright.sync_api import expect

from support.live_page import IN_ONE_BROWSER, jump, line, press, visit
from support.processes import serving, wait_for

pytestmark = IN_ONE_BROWSER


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
