"""The page runs only its own code, and shows the server's text as text."""

import pytest
from playwright.sync_api import expect

from support.live_page import IN_ONE_BROWSER

pytestmark = IN_ONE_BROWSER

MARKUP = "<img src=x id=injected>"


def test_the_page_allows_no_foreign_code_and_no_framing(service):
    policy = service.get("/").headers["content-security-policy"]
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(
        policy.split("; ")
    )


@pytest.mark.parametrize("name", ["nothing.js", "..%2Fpage.py", "%00"])
def test_only_the_pages_own_files_are_served(service, name):
    assert service.get(f"/static/{name}").json()["status"] == 404


def test_text_from_the_server_is_never_markup(page):
    event = {"sequence": 1, "time": 0, "step": 0, "kind": MARKUP, "message": MARKUP, "count": 1}
    page.route("**/v1/events", lambda route: route.fulfill(json={"events": [event]}))
    expect(page.locator("#events p")).to_have_text([MARKUP])
    assert page.locator("#injected").count() == 0
