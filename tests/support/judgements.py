"""Judgements made by hand, so that tests of the report do not depend on the verdict's method."""

from datetime import UTC, datetime

import numpy as np

from tensorsoak_judge.model.recording import Recording, Role, Series, Unit
from tensorsoak_judge.verdict.findings import Judgement, Kind, SeriesFinding, Symptom, Verdict

MIB, HOUR = 2**20, 3600
START = datetime(2025, 3, 1, 6, tzinfo=UTC)
TIMES = np.arange(0.0, 10 * HOUR + 1, 120)


def flat(name, target="", level=400 * MIB, **more):
    fields = {"role": Role.MEMORY, "unit": Unit.BYTES} | more
    series = Series(name, TIMES, np.full(len(TIMES), float(level)), target=target, **fields)
    return SeriesFinding(series, Verdict.CLEAN, "is flat", detectable_rate_per_second=2048.0)


def leaking(name, target="", onset=4 * HOUR, rate=2048.0, left=None, level=400 * MIB, **more):
    fields = {"role": Role.MEMORY, "unit": Unit.BYTES} | more
    values = level + rate * np.maximum(0, TIMES - onset)
    series = Series(name, TIMES, values, target=target, **fields)
    return SeriesFinding(series, Verdict.LEAK, "grows", onset, rate, left)


def symptom_of(found, kind=Kind.HOST_LEAK):
    series = found.series
    return Symptom(kind, f"{series.name} grows", found.onset, series.name, series.target)


def judgement_of(findings, symptoms=(), started_at=START, **more):
    failed = any(symptom.kind is Kind.CRASH for symptom in symptoms)
    verdict = Verdict.FAILED if failed else Verdict.LEAK if symptoms else Verdict.CLEAN
    recording = Recording([found.series for found in findings], started_at)
    return Judgement(verdict, tuple(symptoms), tuple(findings), recording, **more)


def one_leak(name="rss", started_at=START, **more):
    found = leaking(name, **more)
    return judgement_of([found], [symptom_of(found)], started_at)


def fleet(**more):
    """Of 30 pods, 27 crashed, and 28 is nearer its limit than 17, which leaks faster."""

    def pod(number):
        return f'memory{{pod="api-{number:02}"}}', f"pod=api-{number:02}"

    findings = [flat(*pod(number)) for number in range(30)]
    findings[17] = leaking(*pod(17), onset=2 * HOUR, rate=4096.0, left=50 * HOUR)
    findings[28] = leaking(*pod(28), left=3 * HOUR)
    crash = Symptom(Kind.CRASH, "the process restarted", 7 * HOUR, target="pod=api-27")
    symptoms = [crash, symptom_of(findings[17]), symptom_of(findings[28])]
    return judgement_of(findings, symptoms, **more)
