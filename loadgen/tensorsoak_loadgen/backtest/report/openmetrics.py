"""The timeline as OpenMetrics, for `promtool tsdb create-blocks-from openmetrics`."""

from collections.abc import Sequence
from itertools import groupby
from typing import TextIO

import numpy as np

from tensorsoak_loadgen.backtest.incident import TimeSeries, is_stale

_SPELLINGS = {".0 ": " ", ".0\n": "\n", "nan": "NaN", "-inf": "-Inf", "inf": "+Inf"}


def write_openmetrics(file: TextIO, series: Sequence[TimeSeries], start: float) -> None:
    """`start` is the Unix time at which the timeline is to start."""
    # The format wants a metric's series together. Two rules may write one series.
    ordered = sorted(series, key=lambda one: (one.metric, one.name))
    for name, twins in groupby(ordered, key=lambda one: one.name):
        samples: dict[float, float] = {}
        for one in twins:
            times, values = np.array(one.samples)[:, ~is_stale(one.samples[1])]
            times, values = np.round(start + times, 3), values + start * one.is_timestamp
            samples.update(zip(times.tolist(), values.tolist(), strict=True))
        text = "".join([f"{samples[time]} {time}\n" for time in sorted(samples)])
        for python, usual in _SPELLINGS.items():
            text = text.replace(python, usual)
        file.writelines(f"{name} {line}\n" for line in text.splitlines())
    file.write("# EOF\n")
