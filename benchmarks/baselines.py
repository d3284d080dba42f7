"""The usual leak detectors, to compare the verdict with. Each says whether a series leaks."""

import numpy as np

from tensorsoak_judge.model import DEFAULT_MIN_BYTES, Series

ONE_SIDED_Z_AT_1_PERCENT = 2.326


def mann_kendall(series: Series) -> bool:
    """A rising trend, significant at 1%."""
    values = series.values
    count = len(values)
    score = np.triu(np.sign(values[None, :] - values[:, None])).sum()
    spread = np.sqrt(count * (count - 1) * (2 * count + 5) / 18)
    return bool((score - 1) / spread > ONE_SIDED_Z_AT_1_PERCENT)


def quarter_drift(series: Series) -> bool:
    """The last quarter's mean exceeds the first's by the verdict's own threshold."""
    first, *_, last = np.array_split(series.values, 4)
    return bool(last.mean() - first.mean() > DEFAULT_MIN_BYTES)


def last_quarter_slope(series: Series) -> bool:
    """The last quarter's least-squares slope, kept up for the whole run, passes that threshold."""
    start = 3 * len(series.times) // 4
    slope = np.polyfit(series.times[start:], series.values[start:], 1)[0]
    return bool(slope * np.ptp(series.times) > DEFAULT_MIN_BYTES)


BASELINES = {
    "Mann-Kendall": mann_kendall,
    "Quarter drift": quarter_drift,
    "Last-quarter slope": last_quarter_slope,
}
