"""junit.xml, for CI servers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from tensorsoak_judge.support import printable, replacing
from tensorsoak_loadgen.soak.evidence import Outcome

_ELEMENTS = {
    Outcome.FAILED: ("failure", "failures"),
    Outcome.INCONCLUSIVE: ("error", "errors"),
    Outcome.NOT_APPLICABLE: ("skipped", "skipped"),
}


@dataclass(frozen=True)
class Case:
    scenario: str
    name: str
    outcome: Outcome
    reason: str
    text: str
    seconds: float = 0.0


def write_junit(path: Path, title: str, cases: Sequence[Case]) -> None:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=printable(title), tests=str(len(cases)))
    for outcome, (_, total) in _ELEMENTS.items():
        suite.set(total, str(sum(case.outcome is outcome for case in cases)))
    for case in cases:
        classname, seconds = f"tensorsoak.{printable(case.scenario)}", f"{case.seconds:.3f}"
        parent = ElementTree.SubElement(
            suite, "testcase", classname=classname, name=case.name, time=seconds
        )
        if case.outcome in _ELEMENTS:
            element = _ELEMENTS[case.outcome][0]
            # Some CI servers show the message, and others, such as GitLab, only the text.
            ElementTree.SubElement(parent, element, message=printable(case.reason)).text = case.text
        ElementTree.SubElement(parent, "system-out").text = case.text
    ElementTree.indent(root)
    with replacing(path) as file:
        ElementTree.ElementTree(root).write(file, encoding="unicode", xml_declaration=True)
