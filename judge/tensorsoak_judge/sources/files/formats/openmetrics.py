"""OpenMetrics, or Prometheus's text format, with a timestamp on every sample."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from tensorsoak_judge.model.labels import join_name
from tensorsoak_judge.model.recording import Recording, Series
from tensorsoak_judge.sources.classify.columns import COUNTER, classify_columns
from tensorsoak_judge.sources.classify.known_metrics import known, skipped_among
from tensorsoak_judge.sources.classify.metrics import target_of
from tensorsoak_judge.sources.files.cells import MAX_COLUMNS, head_of, lines_of
from tensorsoak_judge.sources.prometheus import matrix
from tensorsoak_judge.sources.prometheus.exposition import SAMPLE, parse_series
from tensorsoak_judge.sources.prometheus.matrix import LATEST_DATE, MatrixRow
from tensorsoak_judge.sources.selection import SeriesSelection
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.printing import Note

_METADATA = re.compile(r"^# (TYPE \S+ [a-z]+$|HELP [a-z_:]+ )", re.M)
# With no labels and no metadata, only a timestamp since 1970 tells a sample from a table's row.
_FIRST_SAMPLE = re.compile(
    r'\s*(?:#.*\s+)*+(?:(?:[\w:]+\{.*\}|\{".*"\}) +[-+.\w]+(?: +[\d.e+]+)?'
    r"|[a-zA-Z_:][\w:]* [-+.\de]+ 1\d{9}(?:\d{3}|\.\d+)?)(?: # .*| *)\n"
)
_CUMULATIVE = re.compile(r"^# TYPE (\S+) (?:counter|histogram|summary)$", re.M)
_SUFFIXES = ("", "_total", "_count", "_sum", "_bucket", "_created")


def recognises(text: str) -> bool:
    head = head_of(text)
    has_end = text[-20:].rstrip().endswith("# EOF") and not re.match(r"[^{\n]*[,;\t]", head)
    return bool(_METADATA.search(head) or _FIRST_SAMPLE.match(head) or has_end)


def read(text: str, selection: SeriesSelection, note: Note) -> Recording:
    if is_cut_off(text):
        text = text[: text.rfind("\n") + 1]
        note("the last line is left out: the file seems cut off in it")
    counters = {family + suffix for family in _CUMULATIVE.findall(text) for suffix in _SUFFIXES}
    columns = [
        Series(row.name, row.times, row.values, target=target_of(row.name))
        for row in parse_rows(lines_of(text))
        if np.isfinite(row.values).any()
    ]
    if len(columns) > MAX_COLUMNS:
        columns = [one for one in columns if not selection.excludes(one.name)]
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise BadInputError(
            f"it has {len(columns):,} series with a number, and 1 to {MAX_COLUMNS:,} can be judged:"
            " pick some by label, as in --only '{namespace=\"shop\"}'"
        )
    skipped = skipped_among(one.name for one in columns)

    def why_left_out(one: Series) -> str:
        if group := skipped.get(one.name):
            return f"it is among {group} (--metric includes it)"
        return COUNTER if one.metric in counters and not known(one.name) else ""

    series = classify_columns([replace(one, left_out=why_left_out(one)) for one in columns], note)
    return matrix.to_recording([one for one in series if len(one.times)], [], selection)


def is_cut_off(end: str) -> bool:
    """`end` is the text, or its last line."""
    return not end.endswith("\n") and not end[-20:].rstrip().endswith("# EOF")


def parse_rows(
    lines: Iterable[str], keeps: Callable[[dict[str, str]], bool] = bool
) -> list[MatrixRow]:
    """Each series whose labels `keeps` accepts, with its values as they were written."""
    labels: dict[str, dict[str, str]] = {}
    samples: dict[str, array[float]] = defaultdict(lambda: array("d"))
    # A series may be written with its labels in any order. One that is not kept has no name.
    names: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        try:
            written, value, time = _split(line)
            if written not in names:
                metric, own = parse_series(written)
                name = join_name(metric, own)
                labels[name] = {"__name__": metric, **own}
                names[written] = name if keeps(labels[name]) else ""
        except ValueError:
            raise BadInputError(f"line {number} is not a sample: {line[:80]!r}") from None
        if time is None:
            raise BadInputError(
                f"line {number} has no timestamp, and one scrape holds no history:"
                " give a URL, or a file with a timestamp on every sample"
            )
        if name := names[written]:
            samples[name].extend((time, value))
    if not names:
        raise BadInputError("it has no samples")
    return [_to_row(labels[name], samples.pop(name)) for name in list(samples)]


def _split(line: str) -> tuple[str, float, float | None]:
    """The series, its value, and its time in seconds."""
    sample = SAMPLE.match(line)
    if not sample or line[sample.end() :].lstrip()[:1] not in ("", "#"):  # `#` starts an exemplar
        raise ValueError(line)
    if sample[3] is None:
        return sample[1], float(sample[2]), None
    # OpenMetrics counts seconds, and Prometheus's text format milliseconds.
    time = float(sample[3])
    time = time / 1000 if time >= LATEST_DATE else time
    if not 0 <= time < LATEST_DATE:
        raise ValueError(line)
    return sample[1], float(sample[2]), time


def _to_row(labels: dict[str, str], pairs: "array[float]") -> MatrixRow:
    times, first = np.unique(np.array(pairs[::2]), return_index=True)
    return MatrixRow(labels, times, np.array(pairs[1::2])[first])
