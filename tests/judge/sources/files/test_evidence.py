"""No column is taken for a clock, a key or a unit without evidence."""

import numpy as np
import pytest

from support.files import recording_of
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.verdict.overall import Thresholds, judge

ROWS = np.arange(60)
NOISE = np.random.default_rng(0).normal(0, 1, 60)
FLAT, LEAKING = (200 + NOISE / 5).round(1), (200 + 2 * ROWS + NOISE / 5).round(1)


def csv(header, *columns):
    rows = (",".join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([*filter(None, [header]), *rows, ""])


def verdict(text, *thresholds, **flags):
    return judge(recording_of(text, **flags), *thresholds)


@pytest.mark.parametrize("name", ["time", "ms", "elapsed", "seconds"])
def test_a_duration_is_no_clock_whatever_its_name(name):
    (series,) = recording_of(csv(f"{name},rss_mb", (2000 + 50 * NOISE).round(), LEAKING)).chosen()
    assert series.by_row
    assert series.values == pytest.approx(LEAKING * 1e6)


@pytest.mark.parametrize("header", ["", "rss_mb", "Speicher"])
def test_one_column_is_judged_by_row(header):
    assert verdict(csv(header, LEAKING)).verdict == "leak"


def test_rows_with_labels_in_place_of_times_keep_their_order():
    labels = [f"after reload {row}" for row in ROWS]
    assert recording_of(csv("when,rss_mb", labels, LEAKING)).series[0].values == pytest.approx(
        LEAKING * 1e6
    )


def test_an_index_that_counts_down_puts_the_newest_row_last():
    assert verdict(csv("step,rss_mb", 100 * ROWS[::-1], LEAKING[::-1])).verdict == "leak"


def test_a_first_column_that_only_rises_is_an_index_only_if_it_starts_from_nothing():
    assert verdict(csv("", 15 * ROWS, FLAT)).verdict == "clean"
    doubtful = verdict(csv("", LEAKING, FLAT))
    assert doubtful.verdict == "inconclusive"
    assert "--time-column" in doubtful.notes[0]
    assert verdict(csv("", LEAKING, FLAT), metric=["column 1"]).verdict == "leak"


@pytest.mark.parametrize(
    ("times", "unit", "seconds"),
    [
        (["12:30", "12:31"], "h", 60),
        (["12:30", "12:31"], "min", 1),
        ([45323.5, 45323.53125], "d", 2700),
    ],
)
def test_a_clock_of_unknown_pace_gives_the_order_and_asks_for_its_unit(times, unit, seconds):
    recording = recording_of(csv("time,x", times, [5, 7]))
    assert recording.series[0].by_row
    assert "--time-unit" in recording.notes[0]
    assert recording_of(csv("time,x", times, [5, 7]), time_unit=unit).series[0].times.tolist() == [
        0,
        seconds,
    ]


def test_evenly_spaced_epoch_seconds_are_the_clock_of_a_file_with_no_header():
    (series,) = recording_of(csv("", 1_741_948_200 + 30 * ROWS, FLAT)).series
    assert series.times.tolist() == (30 * ROWS).tolist()


def test_a_date_column_of_day_numbers_is_in_days():
    recording = recording_of(csv("date,x", [45323, 45324], [5, 7]))
    assert recording.series[0].times.tolist() == [0, 86400]
    assert recording.started_at.isoformat() == "2024-02-01T00:00:00"


def test_a_date_that_may_be_day_or_month_first_gives_no_start():
    assert (
        recording_of(csv("time,x", ["01/02/2024 10:00", "01/02/2024 10:01"], [5, 7])).started_at
        is None
    )


def test_the_interval_does_not_override_a_clock():
    with pytest.raises(BadInputError, match="no clock"):
        recording_of(csv("time,x", ROWS, FLAT), interval=5)


def test_legends_may_be_numbers():
    assert [s.name for s in recording_of(csv('"Time","0","1"', ROWS, FLAT, FLAT)).chosen()] == [
        "0",
        "1",
    ]


@pytest.mark.parametrize("key", ["pid", "gpu", "worker_id", "slot"])
def test_rows_keyed_by_a_number_are_separate_series(key):
    text = csv(
        f"time,{key},rss_mb", ROWS.repeat(2), [1, 2] * 60, np.column_stack([FLAT, LEAKING]).ravel()
    )
    assert [finding.verdict for finding in verdict(text).series] == ["clean", "leak"]


def test_a_phase_is_no_key():
    assert (
        len(
            recording_of(csv("time,phase,rss_mb", ROWS, ["warm"] * 30 + ["load"] * 30, FLAT)).series
        )
        == 1
    )


@pytest.mark.parametrize(
    "name", ["ok", "bytes_sent", "TotalAlloc", "gc_count", "cpu", "reward", "failed"]
)
def test_work_is_no_leak(name):
    judgement = verdict(csv(f"time,{name},rss_mb", ROWS, 10**6 * ROWS**2, FLAT))
    assert judgement.verdict == "clean"
    assert any(name in note for note in judgement.notes)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("open_fds", "resource_leak"), ("threads", "resource_leak"), ("pending", None)],
)
def test_what_is_held_leaks_beside_flat_memory(name, kind):
    judgement = verdict(csv(f"time,{name},rss_mb", ROWS, 10 + 3 * ROWS, FLAT))
    assert (judgement.verdict, judgement.diagnosis) == ("leak", kind)


@pytest.mark.parametrize("legend", ["api-us-1", "load-balancer-0", "read-replica:9100"])
def test_a_pods_name_does_not_excuse_it(legend):
    assert verdict(csv(f"Time,{legend},web", ROWS, LEAKING, FLAT)).verdict == "leak"


def test_available_memory_is_judged_by_its_fall():
    assert verdict(csv("time,MemAvailable_mb", ROWS, LEAKING[::-1])).diagnosis == "host_leak"


@pytest.mark.parametrize("name", ["memory_bytes", "heap_bytes / 1024 / 1024"])
def test_fractions_are_not_bytes(name):
    (finding,) = verdict(csv(f"time,{name}", ROWS, LEAKING)).series
    assert (finding.verdict, finding.series.unit) == ("leak", "unknown")


def test_a_size_threshold_does_not_hide_a_leak_in_an_unknown_unit():
    judgement = verdict(
        csv("time,rss", ROWS, (LEAKING * 10_240).astype(int)), Thresholds(min_bytes=1e8)
    )
    assert judgement.verdict == "leak"
    assert any("--min-growth" in note for note in judgement.notes)


def test_memory_that_cannot_be_read_is_not_passed_over():
    with pytest.raises(BadInputError, match="--pattern"):
        recording_of(
            csv("time,MemUsage,PIDs", ROWS, [f"{size}MiB / 1GiB" for size in LEAKING], [9] * 60)
        )


def test_only_and_skip_choose_what_is_judged_and_keep_every_sample():
    text = csv("time,rss_mb,heap_mb", ROWS, LEAKING, FLAT)
    recording = recording_of(text, only=["heap_mb"], skip=20)
    assert [(s.name, s.times[0]) for s in recording.chosen()] == [("heap_mb", 20)]
    assert [len(series.times) for series in recording.series] == [60, 60]
