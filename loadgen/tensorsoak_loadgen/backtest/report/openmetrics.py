"""The timeline as OpenMetrics, for `promtool tsdb create-blocks-from openmetrics`."""

import math
from typing import TextIO

import numpy as np

from tensorsoak_judge.model import Floats
from tensorsoak_loadgen.backtest.rules.engine import series_name
from tensorsoak_loadgen.backtest.runner import Backtest


def write_openmetrics(file: TextIO, result: Backtest, now: float) -> None:
    """Its last sample is at `now`."""
    schedule = result.schedule
    start = math.floor(now) - schedule.evaluations[-1]
    scrapes, evaluations = _stamps(start + schedule.scrapes), _stamps(start + schedule.evaluations)
    rows: dict[str, tuple[list[str], Floats]] = {}
    for scraped in result.scraped:
        values = scraped.values(schedule.scrapes) + (start if scraped.is_a_time else 0)
        rows[series_name(scraped.labels)] = scrapes, values
    for written in result.written:
        # Two rules may write one series.
        _, before = rows.get(name := series_name(written.labels), (None, written.values))
        rows[name] = evaluations, np.fmax(before, written.values)
    # The format wants a metric's series together.
    for name in sorted(rows, key=lambda name: name.partition("{")[0]):
        stamps, values = rows[name]
        file.writelines(
            f"{name} {_number(value)} {stamp}\n"
            for value, stamp in zip(values.tolist(), stamps, strict=True)
            if not math.isnan(value)
        )
    file.write("# EOF\n")


def _stamps(times: Floats) -> list[str]:
    return [f"{time:.3f}".removesuffix(".000") for time in times.tolist()]


def _number(value: float) -> str:
    return repr(value).removesuffix(".0").replace("-inf", "-Inf").replace("inf", "+Inf")
