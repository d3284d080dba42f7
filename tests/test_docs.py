"""What the docs show is what the product does."""

import re

import pytest

from support.processes import ROOT, run_cli
from tensorsoak_loadgen.scenario.loader import parse_scenario

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = rf"```{language}\n(.*?)```"
    return [code for page in PAGES for code in re.findall(pattern, page.read_text(), re.DOTALL)]


@pytest.mark.parametrize("example", blocks("python"), ids=lambda code: code.split()[1])
def test_a_librarys_example_holds(example):
    exec(example, {})


@pytest.mark.parametrize(
    "shown", [b for b in blocks("console") if "tensorsoak repro" in b], ids=lambda b: b.split()[3]
)
def test_repro_prints_what_the_docs_show(shown):
    command, _, output = shown.partition("\n")
    assert run_cli(*command.split()[2:]).stdout == output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_metric_is_documented(service):
    documented = (ROOT / "docs/service.md").read_text()
    names = re.findall(r"^# TYPE (tensorsoak_\w+)", service.get("/metrics").text, re.MULTILINE)
    assert names
    assert [name for name in names if f"`{name}" not in documented] == []


def test_the_example_scenario_is_valid():
    (example,) = blocks("toml")
    assert parse_scenario(example.encode()).action_times() == [2, 3, 5]
