"""The verdict on a list of series."""

from tensorsoak_judge.model.recording import Recording
from tensorsoak_judge.verdict import overall as verdict


def judge(series, *thresholds):
    return verdict.judge(Recording(series), *thresholds)
