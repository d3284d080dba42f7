"""A judgement as test cases: the run as a whole, each series, and each comparison."""

from collections.abc import Iterator

from tensorsoak_judge.report.summary import as_text, sentence
from tensorsoak_judge.support.junit import JUnitCase, JUnitStatus
from tensorsoak_judge.verdict.findings import Judgement, Verdict

# An inconclusive run fails the command, so it must not look green or skipped in CI.
_STATUSES: dict[Verdict, JUnitStatus] = {
    Verdict.CLEAN: "passed",
    Verdict.LEAK: "failure",
    Verdict.FAILED: "failure",
    Verdict.INCONCLUSIVE: "error",
}


def junit_cases(judgement: Judgement, title: str) -> Iterator[JUnitCase]:
    status = _STATUSES[judgement.outcome]
    yield JUnitCase("judge", title, status, sentence(judgement), as_text(judgement))
    for found in judgement.series:
        name = found.series.name
        yield JUnitCase("judge.series", name, _STATUSES[found.verdict], f"{name} {found.reason}")
    for one in judgement.comparison:
        name = one.earlier.series.name
        yield JUnitCase("judge.comparison", name, _STATUSES[one.verdict], f"{name} {one.reason}")
