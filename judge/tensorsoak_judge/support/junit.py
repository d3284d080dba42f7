"""Writes junit.xml, which CI servers show as a list of tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from tensorsoak_judge.support.files import replacing
from tensorsoak_judge.support.printing import printable

JUNIT = "junit.xml"
JUnitStatus = Literal["passed", "failure", "error", "skipped"]
_TOTALS = {"failure": "failures", "error": "errors", "skipped": "skipped"}


@dataclass(frozen=True)
class JUnitCase:
    classname: str
    name: str
    status: JUnitStatus = "passed"
    message: str = ""
    """Why the case did not pass, in one line."""
    text: str = ""
    """The whole output of the case."""
    seconds: float = 0.0


def write_junit(path: Path, suite_name: str, cases: Sequence[JUnitCase]) -> None:
    """Characters that XML cannot hold are written as escapes, such as \\x1b."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", name=printable(suite_name), tests=str(len(cases))
    )
    for status, total in _TOTALS.items():
        suite.set(total, str(sum(case.status == status for case in cases)))
    for case in cases:
        element = ElementTree.SubElement(
            suite,
            "testcase",
            classname=printable(case.classname),
            name=printable(case.name),
            time=f"{case.seconds:.3f}",
        )
        text = "\n".join(map(printable, case.text.split("\n")))
        if case.status != "passed":
            # Some CI servers show only the message, and others, such as GitLab, only the text.
            problem = ElementTree.SubElement(element, case.status, message=printable(case.message))
            problem.text = text or printable(case.message)
        if text:
            ElementTree.SubElement(element, "system-out").text = text
    ElementTree.indent(root)
    with replacing(path) as file:
        ElementTree.ElementTree(root).write(file, encoding="unicode", xml_declaration=True)
