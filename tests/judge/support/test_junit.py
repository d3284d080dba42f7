from xml.etree import ElementTree

from tensorsoak_judge.support import JUnitCase, write_junit


def written(folder, *cases):
    write_junit(folder / "junit.xml", "suite", cases)
    return ElementTree.parse(folder / "junit.xml").find("testsuite")


def test_each_status_is_counted_and_says_why_in_both_message_and_text(tmp_path):
    statuses = ["passed", "failure", "failure", "error", "skipped"]
    suite = written(tmp_path, *(JUnitCase("a", "b", status, "why") for status in statuses))
    totals = [suite.get(total) for total in ("tests", "failures", "errors", "skipped")]
    assert totals == ["5", "2", "1", "1"]
    assert list(suite[0]) == []
    assert [(case[0].tag, case[0].get("message"), case[0].text) for case in suite[1:]] == [
        (status, "why", "why") for status in statuses[1:]
    ]


def test_any_text_stays_text_and_keeps_its_lines(tmp_path):
    odd, escaped = "<b>&\x1b\udcff", "<b>&\\x1b\\udcff"
    (case,) = written(tmp_path, JUnitCase(odd, odd, "failure", odd, f"{odd}\nmore", seconds=1.5))
    assert case.attrib == {"classname": escaped, "name": escaped, "time": "1.500"}
    assert case.findtext("failure") == case.findtext("system-out") == f"{escaped}\nmore"
