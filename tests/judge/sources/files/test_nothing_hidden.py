"""Whatever could hide a leak is judged, or else stands in the way of `clean`."""

import json

import numpy as np
import pytest

from support.files import recording_of
from tensorsoak_judge.model import storage
from tensorsoak_judge.sources.files.reader import read_file
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.verdict.overall import judge

ROWS = np.arange(40)
FLAT, RISING = 200 + ROWS % 3, 200 + 10 * ROWS
ANSWER = json.dumps(
    {
        "status": "success",
        "data": {
            "resultType": "matrix",
            "result": [{"metric": {}, "values": [[1.7e9 + i, str(i)] for i in range(9)]}],
        },
    }
)


def csv(header, *columns):
    return "\n".join([header, *(",".join(map(str, r)) for r in zip(*columns, strict=True)), ""])


def judged(text, **flags):
    return {series.name: series for series in recording_of(text, **flags).chosen()}


def saved(text, folder):
    storage.save(recording_of(text), folder / "samples.csv")
    return lambda **flags: read_file(str(folder / "samples.csv"), Request("-", **flags))


def test_an_unknown_column_that_rises_from_a_level_is_a_warning_until_a_flag_settles_it(tmp_path):
    read = saved(csv("time,rss_mb,watchers", ROWS, FLAT, RISING), tmp_path)
    (warning,) = read().warnings
    assert "watchers" in warning
    assert not read(ignore=["watchers"]).warnings
    assert not read(metric=["watchers"]).warnings


def test_a_setting_that_was_changed_once_gives_no_warning():
    recording = recording_of(csv("time,rss_mb,lanes", ROWS, FLAT, 4 + 4 * (ROWS > 20)))
    assert [series.name for series in recording.chosen()] == ["rss_mb"]
    assert not recording.warnings


def test_a_percentage_that_grows_beside_flat_memory_is_a_warning_until_a_flag_settles_it(tmp_path):
    read = saved(csv("time,rss_mb,gpu_mem_pct", ROWS, FLAT, 20 + ROWS), tmp_path)
    (warning,) = read().warnings
    assert warning.startswith("gpu_mem_pct is not judged: it keeps growing")
    for flag in ({"ignore": ["gpu_mem_pct"]}, {"metric": ["gpu_mem_pct"]}, {"only": ["rss_mb"]}):
        assert not read(**flag).warnings


def test_a_percentage_that_restates_the_judged_memory_gives_no_warning():
    assert not recording_of(csv("time,rss_mb,mem_pct", ROWS, RISING, RISING / 80)).warnings


@pytest.mark.parametrize(("last", "verdict"), [(150, "clean"), (900, "inconclusive")])
def test_a_process_with_two_rows_is_excused_only_if_it_did_not_grow(last, verdict):
    text = csv("time,pid,rss_mb", ROWS, [7] * 40, FLAT) + f"38,8,150\n39,8,{last}\n"
    assert judge(recording_of(text)).verdict == verdict


def test_of_too_many_short_lived_processes_those_that_changed_are_kept():
    brief = "".join(f"{n % 40},{100 + n},50\n" for n in range(1200) for _ in range(2))
    text = csv("time,pid,rss_mb", ROWS, [7] * 40, FLAT) + brief + "38,8,150\n39,8,900\n"
    assert [*judged(text)] == ['rss_mb{pid="7"}', 'rss_mb{pid="8"}']


@pytest.mark.parametrize("name", ["map_len", "heap_capacity_mb", "memory_per_worker_mb"])
def test_a_rising_level_is_judged_beside_flat_memory(name):
    assert name in judged(csv(f"time,rss_mb,{name}", ROWS, FLAT, RISING))


@pytest.mark.parametrize("name", ["swap_mb", "mem_total_mb"])
def test_free_memory_is_judged_where_nothing_shows_the_memory_in_use(name):
    assert "mem_free_mb" in judged(csv(f"time,{name},mem_free_mb", ROWS, [9] * 40, RISING[::-1]))


def test_workers_that_share_a_name_are_separate_series():
    rss = np.where(ROWS % 2, RISING, 900)
    first, second = judged(csv("time,name,rss_mb", ROWS // 2, ["python"] * 40, rss)).values()
    assert first.values == pytest.approx(900e6)
    assert second.values == pytest.approx(RISING[1::2] * 1e6)


def test_processes_sampled_at_different_moments_are_told_apart_by_their_label():
    rss = np.where(ROWS % 2, RISING, 1100 - RISING)
    series = judged(csv("time,label,rss_mb", ROWS, ["db", "api"] * 20, rss))
    assert series['rss_mb{label="api"}'].values == pytest.approx(RISING[1::2] * 1e6)


def test_the_phases_of_one_run_are_one_series():
    phases = np.where(ROWS < 10, "warmup", "load")
    assert [*judged(csv("time,phase,rss_mb", ROWS, phases, RISING))] == ["rss_mb"]


def test_many_samples_without_a_time_are_a_warning():
    (warning,) = recording_of(csv("time,rss_mb", [*range(25), *[""] * 15], RISING)).warnings
    assert "15 samples" in warning


def test_memory_that_turns_to_words_is_refused_unless_it_is_ignored():
    text = csv("time,rss_mb,heap", ROWS, FLAT, [*RISING[:15], *["error"] * 25])
    with pytest.raises(BadInputError, match="heap holds 'error'"):
        recording_of(text)
    assert [*judged(text, ignore=["heap"])] == ["rss_mb"]


def test_rows_of_another_form_above_the_table_are_noted():
    text = "2024-01-01 09:59; 5\n" + "".join(f"2024-01-01 10:{i:02}|7|{i}\n" for i in ROWS)
    assert "lines above the table are left out: 1, from line 1" in recording_of(text).notes


def test_work_that_counts_down_casts_doubt_on_the_order():
    (warning,) = recording_of(csv("requests,rss_mb", 100 * ROWS[::-1], RISING[::-1])).warnings
    assert "newest row" in warning


@pytest.mark.parametrize("name", ["budget", "ids_until_wrap"])
def test_only_an_index_that_falls_turns_the_rows_around(name):
    series = judged(csv(f"{name},rss_mb", RISING[::-1], RISING))
    assert series["rss_mb"].values == pytest.approx(RISING * 1e6)


def test_times_ago_put_the_oldest_row_first():
    (series,) = judged(csv("when,rss_mb", [f"{i} min ago" for i in ROWS], RISING[::-1])).values()
    assert series.times == pytest.approx(60 * ROWS)
    assert series.values == pytest.approx(RISING * 1e6)


@pytest.mark.parametrize("cells", [[f"t+{i}" for i in ROWS], ROWS], ids=["t+", "unnamed"])
def test_time_unit_is_that_of_a_bare_clock(cells):
    series = judged(csv("x,rss_mb", cells, RISING), time_unit="min")
    assert series["rss_mb"].times == pytest.approx(60 * ROWS)


def test_time_unit_without_a_clock_is_refused():
    with pytest.raises(BadInputError, match="--time-unit is for a clock"):
        recording_of(csv("rss_mb", RISING), time_unit="min")


def test_interval_gives_a_clock_to_saved_rows_but_not_to_saved_seconds(tmp_path):
    (series,) = saved(csv("rss_mb", RISING), tmp_path)(interval=5).series
    assert not series.by_row
    assert series.times == pytest.approx(5 * ROWS)
    with pytest.raises(BadInputError, match="--interval is for a file with no clock"):
        saved(csv("time,rss_mb", ROWS, RISING), tmp_path)(interval=5)


def test_a_pattern_reads_a_saved_recording_as_text(tmp_path):
    (series,) = saved(csv("time,rss_mb", ROWS, RISING), tmp_path)(pattern=r",(?P<x>\d+)$").series
    assert series.name == "x"


def test_a_flag_that_cannot_apply_to_prometheus_is_refused():
    with pytest.raises(BadInputError, match="--interval is not for Prometheus"):
        recording_of(ANSWER, interval=5)


def test_an_answer_is_read_in_its_code_fence():
    assert recording_of(f"```json\n{ANSWER}\n```\n").series[0].values.tolist() == [*range(9)]


def test_terminal_codes_are_no_part_of_a_cell():
    series = judged(csv("time,rss_mb", ROWS, [f"\x1b[32m{value}\x1b[0m" for value in RISING]))
    assert series["rss_mb"].values == pytest.approx(RISING * 1e6)


def test_a_programs_own_dotnet_gauge_is_judged_whatever_columns_were_added():
    text = csv(
        "Timestamp,Provider,Counter Name,Counter Type,Mean/Increment,Remark",
        [f"07/15/2026 15:00:{i:02}" for i in ROWS],
        *([word] * 40 for word in ("Shop", "shop.buffer.used_bytes", "Metric")),
        RISING,
        [""] * 40,
    )
    assert judged(text)["shop.buffer.used_bytes"].values == pytest.approx(RISING)


def test_a_json_key_that_comes_late_keeps_its_rows():
    rows = ({"t": i, "rss_mb": 1} | ({"fds": i} if i >= 4000 else {}) for i in range(4005))
    late = judged("\n".join(map(json.dumps, rows)))["fds"]
    assert late.times.tolist() == late.values.tolist() == [*range(4000, 4005)]


def test_a_pidstat_header_that_was_wrapped_is_refused():
    with pytest.raises(BadInputError, match="--pattern"):
        recording_of("10:00:00 UID PID minflt/s\n majflt/s VSZ RSS %MEM Command\n")


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        *((name, "") for name in ("net_sockets", "goroutines_total", "requests_in_flight")),
        *((name, "") for name in ("frames_mb", "memory_per_batch_mb", "loss_history_len")),
        *((name, " MiB") for name in ("requests", "steps", "latency_probe", "run_id")),
    ],
)
def test_an_ambiguous_name_is_a_warning_only_while_it_grows(name, unit):
    def warnings(values):
        cells = [f"{value}{unit}" for value in values]
        return recording_of(csv(f"time,rss_mb,{name}", ROWS, FLAT, cells)).warnings

    assert [warning.split()[0] for warning in warnings(RISING)] == [name]
    assert not warnings([200] * len(ROWS))


@pytest.mark.parametrize("name", ["sockets_opened", "sent_mb", "cache_hits_total", "cpu_usage"])
def test_plain_work_may_rise(name):
    assert judge(recording_of(csv(f"time,rss_mb,{name}", ROWS, FLAT, RISING))).verdict == "clean"


@pytest.mark.parametrize(("name", "form"), [("gpu0", "{}MiB / 16384MiB"), ("fds", "{}/1024")])
def test_a_level_that_is_written_with_its_limit_is_refused_and_not_dropped(name, form):
    with pytest.raises(BadInputError, match=f"{name} holds '200"):
        recording_of(csv(f"time,rss_mb,{name}", ROWS, FLAT, map(form.format, RISING)))


def test_each_object_in_a_json_list_is_a_series():
    rows = ({"t": i, "workers": [{"rss_mb": 1}, {"rss_mb": 2 * i}]} for i in range(40))
    series = judged("\n".join(map(json.dumps, rows)))
    assert series["workers.1.rss_mb"].values == pytest.approx(ROWS * 2e6)


@pytest.mark.parametrize(("pid", "verdict"), [(1, "leak"), (4242, "clean")])
def test_a_pid_rules_out_restarts_unless_it_is_a_containers_first(pid, verdict):
    rows = np.arange(120)
    text = csv(f'time,"rss_mb{{pid=""{pid}""}}"', 60 * rows, 200 + 20 * (rows % 20))
    assert judge(recording_of(text)).verdict == verdict


@pytest.mark.parametrize(
    ("is_alive", "verdict"),
    [
        (lambda pid, row: row >= 4 * pid, "inconclusive"),
        (lambda pid, row: row >= pid / 2, "clean"),
        (lambda pid, row: pid == 0 or 0 <= row - 4 * pid < 25, "clean"),
    ],
    ids=["they pile up", "a pool starts", "jobs come and go"],
)
def test_flat_processes_are_clean_unless_they_pile_up(is_alive, verdict):
    rows = [
        f"{60 * t},{100 + pid},80\n" for t in range(80) for pid in range(20) if is_alive(pid, t)
    ]
    assert judge(recording_of("".join(["time,pid,rss_mb\n", *rows]))).verdict == verdict


@pytest.mark.parametrize(
    "name", ["gpu_bytes_total", "native_bytes_total", "memory_allocated_total", "open_files_total"]
)
def test_total_alone_does_not_make_a_size_or_a_level_a_count_of_work(name):
    recording = recording_of(csv(f"time,rss_mb,{name}", ROWS, FLAT, RISING * 10**6))
    assert [warning.split()[0] for warning in recording.warnings] == [name]


@pytest.mark.parametrize(
    "first",
    [1_500_000_000 + 1000 * ROWS, ROWS],
    ids=["like epoch seconds", "like an index"],
)
def test_a_column_named_for_memory_is_not_taken_for_the_clock(first):
    assert judge(recording_of(csv("heap_count,rss_mb", first, [200] * 40))).verdict != "clean"
