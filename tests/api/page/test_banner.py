"""The banner and the countdown as they are shown. ../test_page_banner.py tests the decision."""

import re

from playwright.sync_api import expect

from support.live_page import IN_ONE_BROWSER, jump, press

pytestmark = IN_ONE_BROWSER


def assert_steady(page, headline):
    """It comes, and is the only headline through six polls, which take three seconds."""
    expect(page.locator("#headline")).to_have_text(headline)
    for _ in range(6):
        with page.expect_response("**/v1/history*"):
            assert page.locator("#headline").inner_text() == headline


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
