"""The timeline as OpenMetrics, for `promtool tsdb create-blocks-from openmetrics`."""

from collections.abc import Sequence
from itertools import groupby
from typing import TextIO

import numpy as np

from tensorsoak_loadgen.backtest.incident import TimeSeries, is_stale


def write_openmetrics(file: TextIO, series: Sequence[TimeSeries], start: float) -> None:
    """`start` is the Unix time at which the timeline is to start."""
    # The format wants a metric's series together. Two rules may write one series.
    ordered = sorted(series, key=lambda one: (one.metric, one.name))
    for name, twins in groupby(ordered, key=lambda one: one.name):
        samples = {
            start + time: value + start * one.is_timestamp
            for one in twins
            for time, value in np.column_stack(one.samples)[~is_stale(one.samples[1])].tolist()
        }
        file.writelines(
            f"{name} {_number(value)} {_number(round(float(time), 3))}\n"
            for time, value in sorted(samples.items())
        )
    file.write("# EOF\n")


def _number(value: float) -> str:
    text = repr(float(value)).removesuffix(".0")
    return {"inf": "+Inf", "-inf": "-Inf", "nan": "NaN"}.get(text, text)
