"""What a user does on the live page, and reads from it."""

import pytest
from playwright.sync_api import expect

IN_ONE_BROWSER = [pytest.mark.slow, pytest.mark.xdist_group("live_page")]

expect.set_options(timeout=30_000)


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


def jump(page, value, unit):
    page.get_by_label("Set the counter").fill(value)
    page.get_by_label("Unit of the jump").select_option(unit)
    press(page, "Jump")
