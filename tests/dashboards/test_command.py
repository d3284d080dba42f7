"""`tensorsoak dashboards DIR`"""

import json
import re

import pytest
import yaml
from promtool import Case, verify
from service_model import OWNERLESS, change, scrapes

from support.processes import ROOT, run_cli

RULES = "prometheus/rules.yml"
LAYOUT = [
    "grafana/fleet.json",
    "grafana/instance.json",
    RULES,
    "provisioning/dashboards/tensorsoak.yml",
    "provisioning/datasources/prometheus.yml",
    "runbook.md",
]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def shipped():
    return {name: (ROOT / "dashboards" / name).read_bytes() for name in LAYOUT}


def test_it_writes_the_shipped_files_without_the_generator_and_can_be_repeated(tmp_path):
    folder = tmp_path / "new" / "monitoring"
    first = run_cli("dashboards", folder, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert first.stdout.splitlines() == [str(folder / name) for name in LAYOUT]
    assert contents(folder) == shipped()
    assert "typer" in first.stderr
    assert "grafana_foundation_sdk" not in first.stderr
    assert run_cli("dashboards", folder).returncode == 0


def test_an_edited_file_is_replaced_only_when_asked(tmp_path):
    (tmp_path / "prometheus").mkdir()
    (tmp_path / RULES).write_bytes(b"mine")
    refused = run_cli("dashboards", tmp_path)
    assert refused.returncode == 2
    assert RULES in refused.stderr
    assert "--overwrite" in refused.stderr
    assert contents(tmp_path) == {RULES: b"mine"}

    assert run_cli("dashboards", tmp_path, "--overwrite").returncode == 0
    assert contents(tmp_path) == shipped()


def test_a_file_in_the_way_is_named_in_one_line_and_nothing_is_written(tmp_path):
    (tmp_path / "provisioning").write_bytes(b"")
    refused = run_cli("dashboards", tmp_path)
    assert refused.returncode == 2
    (line,) = refused.stderr.splitlines()
    assert "provisioning" in line
    assert list(contents(tmp_path)) == ["provisioning"]


def test_each_alerts_link_leads_to_its_entry_in_a_runbook_with_no_dead_links():
    files = {name: text.decode() for name, text in shipped().items()}
    rules = [rule for group in yaml.safe_load(files[RULES])["groups"] for rule in group["rules"]]
    for rule in (rule for rule in rules if "alert" in rule):
        page, anchor = rule["annotations"]["runbook"].split("#")
        assert f"\n## {anchor}\n" in files[page].lower()
    assert "](" not in files["runbook.md"]


@pytest.mark.parametrize("job", ["rl-trainer", "1e3", """a"b\\c' {{ .X }} $1 %s: #.* é"""])
def test_a_job_and_a_url_stay_text_in_every_file(tmp_path, job):
    url = "https://wiki.example/a b?x={{ .X }}&y='\"%20"
    flags = ["--job", job, "--scrape-interval", "60s", "--runbook-url", url, "--operator"]
    assert run_cli("dashboards", tmp_path, *flags).returncode == 0
    written = {
        name: json.loads(text) if name.endswith("json") else yaml.safe_load(text)
        for name, text in contents(tmp_path).items()
        if name != "runbook.md"
    }

    leak = {
        "a": Case(scrapes({0: change(gains=OWNERLESS, limit=2**33)}, 300, 60), {300: "NativeLeak"})
    }
    link = f"{url}#tensorsoaknativeleak"
    fired = {
        "exp_labels": {
            "job": job,
            "instance": "a",
            "severity": "critical",
            "signal": "native_excess",
        },
        "exp_annotations": {
            "summary": "Native tensors outgrow logical ones.",
            "description": "a gains 700 native tensors a second that the host does not know of.",
            "runbook": link,
            "runbook_url": link,
        },
    }
    check = {"eval_time": "5m", "alertname": "TensorsoakNativeLeak", "exp_alerts": [fired]}
    verify(tmp_path, leak, every=60, rules=[tmp_path / RULES], job=job, alerts=[check])
    verify(tmp_path, {"a": Case(leak["a"].scrapes)}, every=60, rules=[tmp_path / RULES], job="b")

    rule, monitor = (written[f"kubernetes/{k}.yml"] for k in ("prometheusrule", "servicemonitor"))
    assert rule["spec"] == written[RULES]
    assert re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", rule["metadata"]["name"])
    (endpoint,) = monitor["spec"]["endpoints"]
    assert endpoint["interval"] == "1m"
    assert endpoint["relabelings"][0]["replacement"] == job.replace("$", "$$")
    (source,) = written["provisioning/datasources/prometheus.yml"]["datasources"]
    assert source["jsonData"]["timeInterval"] == "1m"
    assert written["grafana/fleet.json"]["templating"]["list"][1]["current"]["value"] == [job]


@pytest.mark.parametrize(
    ("flag", "value", "named"),
    [
        ("--job", "", "job"),
        ("--job", "a\nb", "job"),
        ("--runbook-url", " ", "URL"),
        ("--scrape-interval", "5m", "4m"),
        ("--scrape-interval", "0", "duration"),
    ],
)
def test_a_setup_that_cannot_work_is_refused(tmp_path, flag, value, named):
    refused = run_cli("dashboards", tmp_path, flag, value)
    assert (refused.returncode, contents(tmp_path)) == (2, {})
    assert named in refused.stderr
