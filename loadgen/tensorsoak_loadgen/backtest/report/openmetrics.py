"""The timeline as OpenMetrics, for `promtool tsdb create-blocks-from openmetrics`."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import TextIO

from tensorsoak_loadgen.backtest.incident import TimeSeries


def write_openmetrics(file: TextIO, series: Sequence[TimeSeries], now: float) -> None:
    """Its last sample is at `now`."""
    start = math.floor(now) - max(one.samples[0][-1] for one in series)
    # The format wants a metric's series together. Two rules may write one series.
    ordered = sorted(series, key=lambda one: (one.metric, one.name))
    for name, twins in groupby(ordered, key=lambda one: one.name):
        samples = {
            start + time: value + start * one.is_timestamp
            for one in twins
            for time, value in zip(*(column.tolist() for column in one.samples), strict=True)
            if not math.isnan(value)
        }
        file.writelines(
            f"{name} {_number(value)} {_number(round(float(time), 3))}\n"
            for time, value in sorted(samples.items())
        )
    file.write("# EOF\n")


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0").replace("-inf", "-Inf").replace("inf", "+Inf")
