"""A sample's line in Prometheus's text format and in OpenMetrics."""

import re
from functools import lru_cache

from prometheus_client.parser import text_string_to_metric_families

SAMPLE = re.compile(
    r'((?=[a-zA-Z_:{])[\w:]*+\s*(?:\{(?:[^"}]++|"(?:[^"\\]++|\\.)*+")*+\})?)'
    r"\s*(\S+)(?:\s+([^\s#]+))?"
)
"""Its groups are the series, the value and the timestamp."""


@lru_cache(maxsize=8192)
def parse_series(written: str) -> tuple[str, dict[str, str]]:
    """The metric and its labels. Raises ValueError if they are malformed.

    Parsing each series once, and not each of its lines, is many times faster.
    """
    try:
        sample = next(iter(text_string_to_metric_families(f"{written} 0"))).samples[0]
    except IndexError:
        raise ValueError(written) from None
    return sample.name, sample.labels
