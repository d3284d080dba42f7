"""Several scenarios, --repeat-for and --metrics-port, with real runners and services."""

import re
import signal
import time
from xml.etree import ElementTree

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.processes import run_cli, serving, wait_for
from support.soaks import (
    contents,
    journal_of,
    result_in,
    running_soak,
    scenario,
    wait_for_samples,
)

pytestmark = [pytest.mark.slow, pytest.mark.waits]


def metrics_of(soak):
    url = wait_for(lambda: re.search(r"http://127\.0\.0\.1:\d+/metrics", soak.said()))[0]
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(httpx.get(url, trust_env=False).text)
        for sample in family.samples
    }


def test_a_wrecked_target_is_recovered_and_the_worst_round_decides(service, tmp_path):
    out, files = tmp_path / "out", [scenario(tmp_path, name) for name in ("wreck", "wrap")]
    soak = run_cli("soak", *files, "--url", service.url, "--out", out)
    assert soak.returncode == 1, soak.stdout + soak.stderr
    assert [(r["scenario"], r["policy"], r["outcome"]) for r in journal_of(out)] == [
        ("wreck", "workaround", "failed"),
        ("wrap", "legacy", "passed"),
    ]
    settings = result_in(out / "rounds/000002-wrap-legacy")["settings"]
    assert (settings["rate"], settings["seed"], settings["id_bits"]) == (20_000, 0, 32)
    assert (result_in(out)["outcome"], result_in(out)["finished"]) == ("failed", True)
    assert ElementTree.parse(out / "junit.xml").find("testsuite").get("failures") == "1"
    assert (service.status()["native"] < 100, service.status()["policy"]) == (True, "legacy")


def test_its_own_service_serves_every_round_and_is_replaced_if_it_dies(tmp_path):
    out = tmp_path / "out"
    with running_soak(scenario(tmp_path, "calm"), "--repeat-for", "1h", "--out", out) as soak:
        wait_for_samples(out, pattern="rounds/000001*/samples.csv")
        (first,) = psutil.Process(soak.pid).children()
        wait_for_samples(out, pattern="rounds/000002*/samples.csv")
        assert psutil.Process(soak.pid).children() == [first]
        first.kill()
        wait_for_samples(out, 2, "rounds/000004*/samples.csv")
        soak.terminate()
        assert soak.wait(60) == 1
    assert [each["outcome"] for each in journal_of(out)[:3]] == ["passed", "failed", "passed"]
    kept = [{path.name for path in folder.iterdir()} for folder in sorted(out.glob("rounds/*"))]
    assert kept[0] == {"result.json", "samples.csv", "samples.meta.json"}
    assert kept[1] == kept[0] | {"junit.xml", "report.html"}
    assert "cut short by SIGTERM" in result_in(out)["reason"]

    # With less time the soak is over, though its fourth round was begun.
    done = run_cli("soak", tmp_path / "calm.toml", "--repeat-for", "1s", "--out", out, "--resume")
    assert (result_in(out)["finished"], "not finished" in done.stderr) == (True, False), done.stderr


def test_a_target_that_is_away_costs_one_round_and_no_hot_loop(tmp_path):
    out, calm = tmp_path / "out", scenario(tmp_path, "calm")
    with (
        serving() as first,
        running_soak(calm, "--repeat-for", "1h", "--url", first.url, "--out", out) as soak,
    ):
        wait_for_samples(out, pattern="rounds/*/samples.csv")
        first.process.kill()
        wait_for(lambda: "trying for up to" in soak.said())
        with serving("--port", first.base_url.port):
            wait_for(lambda: len(journal_of(out)) >= 2)
    assert [each["outcome"] for each in journal_of(out)[:2]] == ["failed", "passed"]


def test_rounds_survive_every_signal_and_keep_their_metrics(service, tmp_path):
    out, files = tmp_path / "out", [scenario(tmp_path, name) for name in ("calm", "wrap")]
    command = [*files, "--url", service.url, "--out", out, "--resume", "--metrics-port", 0]
    passed = ("tensorsoak_rounds_total", "passed", "legacy", "calm")
    last_end = ("tensorsoak_last_round_end_timestamp_seconds", "passed")
    with running_soak(*command, "--repeat-for", "1h") as soak:
        at_first = metrics_of(soak)
        wait_for_samples(out, 2, "rounds/000001*/samples.csv")
        assert result_in(out)["outcome"] == "inconclusive"
        wait_for_samples(out, 2, "rounds/000002*/samples.csv")
        before = metrics_of(soak)
    counts = [value for key, value in at_first.items() if key[0] == "tensorsoak_rounds_total"]
    assert (counts, at_first[last_end]) == ([0] * 8, 0)
    assert [key for key in before if not key[0].startswith("tensorsoak_")] == []
    assert 0 < before["tensorsoak_next_round_due_timestamp_seconds",] - time.time() < 300
    assert 3500 < before["tensorsoak_rounds_stop_timestamp_seconds",] - time.time() < 3600
    first_round = contents(out / "rounds/000001-calm-legacy")

    # As after a kill in the midst of the line.
    (out / "rounds.jsonl").write_bytes((out / "rounds.jsonl").read_bytes()[:40])
    for number in (signal.SIGHUP, signal.SIGTERM):
        with running_soak(*command, "--repeat-for", "1h") as soak:
            wait_for(lambda: "going on after a gap" in soak.said())
            restored = metrics_of(soak)
            soak.send_signal(number)
            assert soak.wait(60) == 3
        assert (restored[passed], restored[last_end]) == (1, before[last_end])
        assert (result_in(out)["passed"], result_in(out)["stopped_by"]) == (False, number.name)

    done = run_cli("soak", *command, "--repeat-for", "5s")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [(r["number"], r["outcome"]) for r in journal_of(out)] == [(1, "passed"), (2, "passed")]
    assert contents(out / "rounds/000001-calm-legacy") == first_round

    finished, events = contents(out), service.events()
    assert run_cli("soak", *command, "--repeat-for", "5s").returncode == 0
    assert (contents(out), service.events()) == (finished, events)


@pytest.mark.parametrize(
    ("flags", "run"), [([], "."), (["--repeat-for", "1h"], "rounds/000001-long-legacy")]
)
def test_a_round_is_overdue_once_five_attempts_were_interrupted(service, tmp_path, flags, run):
    out = tmp_path / "out"
    command = [scenario(tmp_path, "long"), *flags, "--url", service.url, "--out", out, "--resume"]

    def is_overdue(soak):
        return metrics_of(soak)["tensorsoak_next_round_due_timestamp_seconds",] < time.time()

    with running_soak(*command, "--metrics-port", 0) as soak:
        samples = wait_for_samples(out / run, 2)
        for number in range(1, 5):
            (out / run / "interrupted" / str(number)).mkdir(parents=True)
        wait_for_samples(out / run, samples.read_text().count("\n") + 2)
        assert not is_overdue(soak)
    service.post("/v1/reset").raise_for_status()  # The attempt cannot be resumed after this.
    with running_soak(*command, "--metrics-port", 0) as soak:
        wait_for(lambda: is_overdue(soak))
        assert (out / run / "interrupted/5").is_dir()


def test_every_scenario_is_checked_before_the_first_round(service, tmp_path):
    text = 'duration = 5\ntimeline = [{ at = 1, action = "arm", fault = "stal" }]'
    files, out = [scenario(tmp_path, "long"), scenario(tmp_path, "typo", text)], tmp_path / "out"
    soak = run_cli("soak", *files, "--url", service.url, "--out", out)
    assert (soak.returncode, soak.stdout, list(out.iterdir())) == (2, "", [])
    assert "typo under legacy: timeline 1: no fault is called 'stal'" in soak.stderr


def test_a_last_round_that_fails_is_served_to_the_next_scrape(service, tmp_path):
    wrong = scenario(tmp_path, "wrong", 'duration = 4\nexpect.default = { verdict = "leak" }')
    with running_soak(wrong, "--url", service.url, "--metrics-port", 0) as soak:
        failed = ("tensorsoak_rounds_total", "failed", "legacy", "wrong")
        assert [metrics_of(soak)[failed] for _ in range(2)] == [0, 0]
        wait_for(lambda: "waiting for one more scrape" in soak.said())
        assert metrics_of(soak)[failed] == 1
        assert soak.wait(60) == 1
