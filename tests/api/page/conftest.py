import pytest

from support.browser import open_page
from support.live_page import visit


@pytest.fixture(scope="package")
def tab():
    # Chromium draws in software here, and the counter's marker would glide at 60 frames a second.
    with open_page(reduced_motion="reduce") as page:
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
