"""What release 0.2.0 (commit 7312c7a) wrote and answered. Never regenerate it with later code."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.processes import ROOT

STORED = ROOT / "tests/release/v0_2_0/stored"


def read_json(path):
    return json.loads(path.read_text())


def copy_of(name, folder):
    return shutil.copytree(STORED / name, folder / name)


def files_in(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def junit_cases(path):
    """Each case's class and name, and whether it was skipped or failed."""
    return {
        (case.get("classname"), case.get("name"), *(p.tag for p in case if "system" not in p.tag))
        for case in ElementTree.parse(path).iter("testcase")
    }


def lost_series(stored_page, page):
    """The stored page's series that are gone, or have another type or other labels."""

    def series_on(text):
        return {
            (family.type, sample.name, *sorted((sample.labels | {"version": ""}).items()))
            for family in text_string_to_metric_families(text)
            for sample in family.samples
            if sample.name != "python_info"
        }

    return sorted(series_on((STORED / stored_page).read_text()) - series_on(page))


def assert_same_findings(released, present):
    """Wording and fitted numbers may change. What was read, and what leaks, may not."""
    for key in ("format", "verdict", "diagnosis", "kinds", "clock", "started_at"):
        assert present[key] == released[key], key
    judged = {series["name"]: series for series in present["series"]}
    for series in released["series"]:
        now = judged[series["name"]]
        for key in ("role", "unit", "target"):
            assert now[key] == series[key], (series["name"], key)
        assert now["samples"] >= series["samples"], series["name"]
        assert (now["verdict"] == "leak") == (series["verdict"] == "leak"), series["name"]
        if series["verdict"] == "leak":
            assert now["rate_per_second"] == pytest.approx(series["rate_per_second"], rel=0.25)
