"""The soaks that release 0.2.0 stored, finished or not, and the fields of its results."""

import csv
import json
import re
from datetime import UTC, datetime, timedelta

import httpx
import pytest

import tensorsoak
from support.processes import run_cli, wait_for
from support.prometheus import free_port, running_prometheus
from support.release import lost_fields
from support.release_0_2_0 import (
    STORED,
    copy_of,
    files_in,
    junit_cases,
    lost_series,
    read_json,
)
from support.soaks import running_soak

WRAP, CALM, HANDLES = (STORED / f"{name}.toml" for name in ("wrap", "calm", "handles"))
BOTH = ["--policy", "legacy", "--policy", "fixed"]


def resume(out, *arguments):
    done = run_cli("soak", *arguments, "--out", out, "--resume", "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def journal_in(out):
    return [json.loads(line) for line in (out / "rounds.jsonl").read_text().splitlines()]


def replace_in(path, old, new):
    text = path.read_text()
    assert old in text, path
    path.write_text(text.replace(old, str(new)))


def point_at(out, flag, url):
    """The ports of the stored run are long closed."""
    replace_in(out / "resume.json", read_json(out / "resume.json")["asked"][flag], url)


def stopped_just_now_on(service, out):
    """A run goes on only on the process where it began, which cannot be stored.

    So `service` gets the commands that the stored runner had sent, and the copy in `out` gets the
    values that identify `service`. The layout of every file stays as it was.
    """
    point_at(out, "--url", service.url)
    sender = {"Tensorsoak-Client": read_json(out / "resume.json")["sender"]}
    service.post("/v1/reset", json={}, headers=sender).raise_for_status()
    lease = {"expires_in_seconds": 120}
    service.put("/v1/faults/ownerless_handles", json=lease, headers=sender).raise_for_status()

    checkpoint = read_json(out / "checkpoint.json")
    start_time = service.metrics()["process_start_time_seconds"]
    replace_in(out / "samples.csv", str(checkpoint["start_time"]), start_time)
    checkpoint |= {"start_time": start_time, "sequence": service.events()[-1]["sequence"]}
    checkpoint["settings"]["memory_limit_bytes"] = service.status()["memory_limit_bytes"]
    if checkpoint["drill"]:
        checkpoint["drill"]["instance"] = service.url.removeprefix("http://")
    (out / "checkpoint.json").write_text(json.dumps(checkpoint))

    for name in ("samples.csv", "samples.meta.json"):
        replace_in(out / name, "0.1.0", tensorsoak.__version__)
    began = (datetime.now(UTC) - timedelta(seconds=1.5)).isoformat()
    replace_in(out / "samples.meta.json", read_json(out / "samples.meta.json")["started_at"], began)

    # Neither the leak nor the count of steps may seem to have fallen during the gap.
    *_, last = csv.DictReader((out / "samples.csv").read_text().splitlines())
    for name in ("tensorsoak_native_tensors", "tensorsoak_steps_total"):
        wait_for(lambda name=name: service.metrics()[name] > float(last[name]))


def assert_went_on(out, taken, result):
    assert (out / "samples.csv").read_text().startswith(taken)
    assert not (out / "interrupted").exists()
    assert not (out / "checkpoint.json").exists()
    assert (result["outcome"], result["diagnosis"]) == ("passed", "native_leak")
    assert [action["label"].split()[0] for action in result["actions"]] == ["arm", "jump:"]


def test_a_half_finished_soak_goes_on_where_it_was(service, tmp_path):
    out = copy_of("half-soak", tmp_path)
    stopped_just_now_on(service, out)
    taken = (out / "samples.csv").read_text()
    assert_went_on(out, taken, resume(out, HANDLES, "--url", service.url))
    assert not any(fault["armed"] for fault in service.get("/v1/faults").json()["faults"])


@pytest.mark.slow
@pytest.mark.waits
def test_a_half_finished_drill_goes_on_and_gives_the_released_fields(service, tmp_path):
    out = copy_of("half-drill", tmp_path)
    with running_prometheus(tmp_path, [service.url], [STORED / "drill-rules.yml"]) as prometheus:
        wait_for(lambda: prometheus.query("up") and prometheus.query("ALERTS"), interval=0.2)
        point_at(out, "--prometheus", prometheus.url)
        stopped_just_now_on(service, out)
        taken = (out / "samples.csv").read_text()
        result = resume(out, HANDLES, "--url", service.url, "--prometheus", prometheus.url)
    assert_went_on(out, taken, result)
    assert lost_fields(read_json(STORED / "drill/result.json"), result) == []
    assert [(a["name"], a["result"], a["outcome"]) for a in result["alerts"]] == [
        ("Jumped", "fired", "caught")
    ]
    assert result["already_firing"] == ["Watchdog"]


@pytest.mark.slow
@pytest.mark.waits
def test_a_half_finished_soak_starts_again_on_another_process(service, tmp_path):
    out = copy_of("half-soak", tmp_path)
    point_at(out, "--url", service.url)
    assert resume(out, HANDLES, "--url", service.url)["outcome"] == "passed"
    for name in ("samples.csv", "samples.meta.json"):
        assert files_in(out / "interrupted/1")[name] == files_in(STORED / "half-soak")[name]


@pytest.mark.slow
@pytest.mark.waits
def test_a_half_finished_comparison_keeps_its_finished_policy(tmp_path):
    out = copy_of("half-policies", tmp_path)
    legacy, fixed = resume(out, WRAP, *BOTH)["runs"]
    assert files_in(STORED / "half-policies/legacy").items() <= files_in(out / "legacy").items()
    assert read_json(out / "legacy/result.json").items() <= legacy.items()
    assert (fixed["policy"], fixed["verdict"]) == ("fixed", "clean")
    assert junit_cases(out / "junit.xml") == junit_cases(STORED / "soak/junit.xml")


@pytest.mark.slow
@pytest.mark.waits
@pytest.mark.parametrize("deleted", [None, "rounds.jsonl"])
def test_half_finished_rounds_keep_their_finished_round(tmp_path, deleted):
    out, first = copy_of("half-rounds", tmp_path), "rounds/000001-wrap-legacy"
    if deleted:
        (out / deleted).unlink()
    result = resume(out, WRAP, CALM)
    assert (result["finished"], result["rounds"], result["outcomes"]["passed"]) == (True, 2, 2)
    assert lost_fields(read_json(STORED / "half-rounds/result.json"), result) == []
    assert files_in(STORED / "half-rounds" / first).items() <= files_in(out / first).items()
    (released,), (kept, added) = journal_in(STORED / "half-rounds"), journal_in(out)
    assert released.items() <= kept.items()
    assert lost_fields(released, added) == []
    second = out / "rounds/000002-calm-legacy"
    assert read_json(second / "result.json")["round"] == added
    assert (second / "interrupted/1/samples.csv").is_file()


def test_rounds_of_the_built_in_scenarios_can_be_resumed(tmp_path):
    out = copy_of("half-built-in", tmp_path)
    names = read_json(out / "resume.json")["asked"]["the scenarios"]
    with running_soak(*names, "--repeat-for", "72h", "--out", out, "--resume") as soak:
        kept = out / "rounds/000001-healthy-legacy/interrupted/1/samples.csv"
        wait_for(lambda: kept.exists() or soak.poll() is not None)
        assert kept.exists(), soak.said()


@pytest.mark.parametrize("name", ["soak", "drill", "rounds"])
def test_a_finished_soak_prints_its_result_and_runs_nothing(name, tmp_path):
    out, released = copy_of(name, tmp_path), read_json(STORED / name / "result.json")
    asked = read_json(out / "resume.json")["asked"]
    arguments = {
        "soak": [WRAP, *BOTH, "--url", asked["--url"], "--http-rate", "20"],
        "drill": [HANDLES, "--url", asked["--url"], "--prometheus", asked["--prometheus"]],
        "rounds": [WRAP, "--policy", "pool", "--policy", "legacy", "--repeat-for", "1s"],
    }
    result = resume(out, *arguments[name])
    assert lost_fields(released, result) == []
    for key in ("outcome", "started_at", "series", "runs", "outcomes", "latest"):
        assert holds(released.get(key), result.get(key)), key
    assert junit_cases(out / "junit.xml") == junit_cases(STORED / name / "junit.xml")
    for path, content in files_in(STORED / name).items():
        if re.search(r"samples|/result\.json|\.jsonl", path):
            assert (out / path).read_bytes() == content, path


def holds(released, present):
    """Whether every released value is still there. New fields are allowed."""
    if isinstance(released, dict):
        return all(holds(value, present[key]) for key, value in released.items())
    if isinstance(released, list):
        return len(released) == len(present) and all(map(holds, released, present))
    return released is None or released == present


def test_other_settings_are_refused_and_change_nothing(tmp_path):
    out = copy_of("half-rounds", tmp_path)
    done = run_cli("soak", WRAP, CALM, "--duration", "9s", "--out", out, "--resume")
    assert (done.returncode, files_in(out)) == (2, files_in(STORED / "half-rounds"))


@pytest.mark.slow
@pytest.mark.waits
def test_finished_rounds_go_on_for_longer_and_export_the_released_metrics(tmp_path):
    out, port = copy_of("rounds", tmp_path), free_port()
    flags = ["--policy", "pool", "--policy", "legacy", "--repeat-for", "1h", "--metrics-port", port]
    with running_soak(WRAP, *flags, "--out", out, "--resume") as soak:
        wait_for(lambda: len(journal_in(out)) > 2 or soak.poll() is not None)
        page = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
    assert lost_series("runner.prom", page.replace('"wrap"', '"calm"')) == []
    assert 'rounds_total{outcome="not_applicable",policy="pool",scenario="wrap"} 1.0' in page
    assert journal_in(out)[:2] == journal_in(STORED / "rounds")
    assert journal_in(out)[2]["folder"] == "rounds/000003-wrap-legacy"


@pytest.mark.slow
@pytest.mark.waits
def test_a_new_soak_over_a_stored_one_gives_the_released_files_and_fields(service, tmp_path):
    out = copy_of("soak", tmp_path)
    flags = [*BOTH, "--url", service.url, "--http-rate", "20", "--out", out, "--overwrite"]
    assert run_cli("soak", WRAP, *flags).returncode == 0
    reports = {"report.html", "legacy/report.html", "fixed/report.html"}
    assert {*files_in(STORED / "soak"), *reports} <= {*files_in(out)}
    released, present = read_json(STORED / "soak/result.json"), read_json(out / "result.json")
    assert lost_fields(released, present) == []
    assert released["runs"][0]["started_at"] != present["runs"][0]["started_at"]
    assert junit_cases(out / "junit.xml") == junit_cases(STORED / "soak/junit.xml")
