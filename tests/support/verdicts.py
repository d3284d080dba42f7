"""The verdict on a list of series."""

from tensorsoak_judge.recording import Recording
from tensorsoak_judge.verdict import judge as verdict


def judge(series, *thresholds):
    return verdict.judge(Recording(series), *thresholds)
