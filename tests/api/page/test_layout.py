"""The page by keyboard, and in windows of any width."""

import pytest
from playwright.sync_api import expect

from support.live_page import IN_ONE_BROWSER, visit

pytestmark = IN_ONE_BROWSER


def tab_to(page, target):
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab never reaches {target}")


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
