import numpy as np
import pytest

from tensorsoak_judge.model.recording import Recording, Series
from tensorsoak_judge.sources.classify.columns import classify_columns
from tensorsoak_judge.sources.classify.metrics import target_of
from tensorsoak_judge.sources.selection import SeriesSelection
from tensorsoak_judge.support.errors import BadInputError

TIMES = np.arange(5) * 10.0
LEVEL = [2e8] * 5


def read(columns, **selection):
    notes = []
    given = [Series(name, TIMES, np.array(values, float)) for name, values in columns.items()]
    series = classify_columns(given, notes.append)
    recording = SeriesSelection(**selection).apply(Recording(series))
    return recording.chosen(), notes + [f"{s.name} is not judged" for s in series if s.left_out]


@pytest.mark.parametrize(
    ("name", "role", "unit", "scale"),
    [
        ("tfjs_logical_tensors", "logical", "count", 1),
        ("Native", "native", "count", 1),
        ('max(tensorsoak_live_tensors{job="a"})', "live", "count", 1),
        ("tensorsoak_native_tensors - tensorsoak_logical_tensors", "other", "count", 1),
        ("tensorsoak_native_bytes", "native_bytes", "bytes", 1),
        ("heapUsed", "memory", "bytes", 1),
        ("rss_mb", "memory", "bytes", 1e6),
        ("MEMAVAILABLE_MB", "free_memory", "bytes", 1e6),
        ("rssMB", "memory", "bytes", 1e6),
        ("heapMiB", "memory", "bytes", 2**20),
        ("Working set [KiB]", "memory", "bytes", 1024),
        ("cache_mebibytes", "memory", "bytes", 2**20),
        ("memory_percent", "memory", "percent", 1),
        ("process_open_fds", "resource", "count", 1),
        ("tensorsoak_steps_total", "progress", "count", 1),
        ('tensorsoak_state{job="a",state="failed"}', "failed", "unknown", 1),
        ("process_start_time_seconds", "start_time", "unknown", 1),
    ],
)
def test_a_name_tells_the_role_and_the_unit(name, role, unit, scale):
    (series,), _ = read({name: LEVEL})
    assert (series.role, series.unit, series.values[0]) == (role, unit, 2e8 * scale)


def test_memory_too_small_for_bytes_is_not_held_to_a_threshold_in_bytes():
    (series,), _ = read({"rss": [148, 150, 160, 170, 180]})
    assert series.unit == "unknown"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("requests_total", [500, 900, 1400, 30, 200]),
        ("sent_bytes_total", [1e8, 2e8, 3e8, 4e8, 5e8]),
        ("uptime", [5, 15, 25, 35, 45]),
        ("lfd", [1, 2, 3, 4, 5]),
        ("seen", (1.7e9 + TIMES) * 1000),
    ],
)
def test_what_rises_by_design_is_judged_only_on_request(name, values):
    columns = {"rss": LEVEL, name: values}
    series, notes = read(columns)
    assert [one.name for one in series] == ["rss"]
    assert notes[-1].startswith(f"{name} is not judged")
    assert [one.name for one in read(columns, metrics=[name])[0]] == ["rss", name]


def test_a_gauge_that_ends_in_total_is_judged():
    assert len(read({"nodejs_active_handles_total": [30, 33, 32, 38, 41]})[0]) == 1


def test_a_named_pair_outranks_the_names():
    columns = dict.fromkeys(["native", "wrappers", "buffers", "loss"], LEVEL)
    series, _ = read(columns, logical="wrappers", native="buffers", ignored=["loss"])
    assert [one.role for one in series] == ["other", "logical", "native"]
    with pytest.raises(BadInputError, match=r"no series bufers; did you mean buffers\?"):
        read(columns, native="bufers")


def test_only_labels_that_name_a_process_tell_targets_apart():
    names = ['x{pod="a",space="old"}', 'x{pod="a",space="new"}', 'x{pod="b",space="old"}']
    old, new, other = map(target_of, names)
    assert old == new != other
