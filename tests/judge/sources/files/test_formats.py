"""Each tool's own output is read as it is. Every leak in tests/data/inputs is 2 MiB a sample."""

import json
import re

import pytest

import tensorsoak_judge
from support.files import recording_of
from support.processes import DATA, ROOT
from tensorsoak_judge.report.result import as_json
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.verdict.overall import judge

MIB = 1 << 20


def result_of(name, **flags):
    return as_json(judge(recording_of((DATA / "inputs" / name).read_bytes(), **flags)))


def leaks(result):
    return {s["name"]: s["rate_per_second"] for s in result["series"] if s["verdict"] == "leak"}


def values(text, **flags):
    return {s.name: s.values.tolist() for s in recording_of(text, **flags).chosen()}


@pytest.mark.parametrize(
    ("name", "series", "rate", "start"),
    [
        ("mprof.dat", "memory (MiB)", 2 * MIB, "2025-03-14T10:30:00.123400+00:00"),
        ("psrecord.log", "Real (MB)", 2 * MIB, None),
        ("dotnet_counters.csv", "GC Heap Size (MB)", 2e6, "2025-03-14T10:30:00"),
        ("pidstat_r.log", 'RSS{command="worker",pid="4242"}', 2 * MIB / 60, "2025-03-14T10:31:00"),
        ("table.md", "RSS (MB)", 2e6 / 60, None),
        ("soak_with_counters.csv", "memory_bytes", 2 * MIB / 60, None),
        ("batches_with_duration.csv", "privMB", 2e6, None),
        (
            "long_by_pid.csv",
            'memory_rss_mb{pid="102",process_name="worker"}',
            2e6 / 60,
            "2025-03-14T10:30:00",
        ),
    ],
)
def test_the_one_leak_is_found_at_its_rate(name, series, rate, start):
    result = result_of(name)
    assert leaks(result) == {series: pytest.approx(rate, rel=0.02)}
    assert (result["diagnosis"], result["started_at"]) == ("host_leak", start)
    assert series in result["summary"]


def test_nodes_memory_usage_is_in_bytes():
    result = result_of("node_memoryusage.jsonl")
    assert leaks(result) == dict.fromkeys(
        ["rss", "heapTotal", "heapUsed"], pytest.approx(2 * MIB / 60, rel=0.02)
    )
    assert {series["unit"] for series in result["series"]} == {"bytes"}


@pytest.mark.parametrize("name", ["legend_with_gb.csv", "millicores.csv"])
def test_what_only_looks_like_a_size_is_no_leak(name):
    assert result_of(name)["verdict"] == "clean"


def test_with_no_clock_rates_are_by_row_and_say_so():
    result = result_of("batches_with_duration.csv")
    assert result["clock"] == "rows"
    assert any("--interval" in note for note in result["notes"])
    timed = result_of("batches_with_duration.csv", interval=4)
    assert (timed["clock"], leaks(timed)) == ("seconds", {"privMB": pytest.approx(5e5, rel=0.02)})


def test_a_clock_that_stands_still_asks_for_the_interval():
    with pytest.raises(BadInputError, match="--interval"):
        result_of("constant_time.csv")
    assert leaks(result_of("constant_time.csv", interval=2)) == {
        "column 2": pytest.approx(2 / 1024 / 2, rel=0.02)
    }


@pytest.mark.parametrize(
    ("name", "series", "kind"),
    [("ps_loop.log", "column 3", None), ("rss_in_kib.csv", "rss", "host_leak")],
)
def test_an_unknown_unit_is_judged_by_its_relative_growth_and_asked_for(name, series, kind):
    result = result_of(name)
    assert (result["verdict"], result["diagnosis"], result["series"][0]["unit"]) == (
        "leak",
        kind,
        "unknown",
    )
    assert re.search(r"\((5[89]|60)\S*%\)", result["summary"])
    assert any("--unit" in note for note in result["notes"])
    in_kib = result_of(name, unit=[f"{series}=KiB"])
    assert leaks(in_kib)[series] == pytest.approx(1024 * leaks(result)[series], rel=0.02)
    assert in_kib["diagnosis"] == "host_leak"


def test_percentages_are_no_bytes_whatever_the_legend():
    (series,) = result_of("percent.csv")["series"]
    assert (series["verdict"], series["unit"]) == ("leak", "percent")


def test_rounded_cells_limit_the_claim():
    result = result_of("grafana_rounded.csv")
    assert "resolve only 102 MiB" in result["summary"]
    assert result["series"][0]["detectable_rate_per_second"] * 3 * 3600 >= 0.1 * 2**30


def documented_pattern(log):
    page = (ROOT / "docs/inputs.md").read_text()
    return re.search(rf"judge {log} --pattern '(.*?)'", page)[1]


@pytest.mark.parametrize(
    ("name", "log", "flags", "rate"),
    [
        ("key_value.log", "app.log", {}, 2e6 / 60),
        ("docker_stats.log", "stats.log", {"interval": 1}, 2 * MIB),
        ("top_batch.log", "top.log", {"unit": ["res=KiB"]}, 2 * MIB / 60),
    ],
)
def test_another_log_is_refused_until_it_has_the_documented_pattern(name, log, flags, rate):
    with pytest.raises(BadInputError, match="--pattern"):
        result_of(name)
    result = result_of(name, pattern=documented_pattern(log), **flags)
    assert [*leaks(result).values()] == [pytest.approx(rate, rel=0.02)]


def test_the_pattern_for_a_jvm_reads_the_heap_after_each_collection():
    log = (
        "[0.011s][info][gc] Using G1\n"
        "[1.500s][info][gc] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 24M->8M(256M) 3.1ms\n"
        "[4.000s][info][gc] GC(1) Pause Full (System.gc()) 90M->11M(256M) 20.4ms\n"
    )
    (series,) = recording_of(log, pattern=documented_pattern("gc.log")).series
    assert (series.times.tolist(), series.values.tolist()) == ([0, 2.5], [8 * MIB, 11 * MIB])


def test_top_switches_from_kib_to_gib_as_a_process_grows():
    pattern = r"(?<res>\S+)"
    assert values("999424\n1.5g\n", pattern=pattern, unit=["res=KiB"]) == {
        "res": [976 * MIB, 1536 * MIB]
    }
    with pytest.raises(BadInputError, match="--unit 'res=KiB'"):
        values("999424\n1.5g\n", pattern=pattern)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("(", "not a regular"), (r"\d+", "named group"), ("(?P<x>z)", "matches nothing")],
)
def test_a_pattern_that_cannot_work_says_why(pattern, message):
    with pytest.raises(BadInputError, match=message):
        recording_of("rss 5\n", pattern=pattern)


def test_mprofs_children_are_series_of_their_own():
    lines = [
        f"MEM 10.000000 174194820{t}.0000\nCHLD 77 {20 + t}.000000 174194820{t}.0100"
        for t in range(3)
    ]
    text = "\n".join(
        ["CMDLINE python a.py", *lines, "FUNC f 1 2 3 4 0", "MEM 0.000000 1741948204.0000"]
    )
    assert values(text) == {
        'memory (MiB){process="main"}': [10 * MIB] * 3,
        'memory (MiB){process="child 77"}': [20 * MIB, 21 * MIB, 22 * MIB],
    }


def test_psrecords_csv_is_in_mib():
    text = "elapsed_time,nproc,cpu,mem_real,mem_virtual\n0.0,1,0.0,1.5,9.0\n1.0,1,9.0,2.5,9.0\n"
    assert values(text) == {"mem_real": [1.5 * MIB, 2.5 * MIB]}


@pytest.mark.parametrize(
    "times",
    [
        ["11:59:59 PM", "12:00:00 AM", "12:00:01 AM"],
        ["23:59:59", "00:00:00", "00:00:01"],
        ["23時59分59秒", "00時00分00秒", "00時00分01秒"],
        ["1741996799", "1741996800", "1741996801"],
    ],
)
def test_pidstat_is_read_across_midnight_among_its_other_reports(times):
    blocks = [
        f"# Time UID PID %usr %CPU Command\n{time} 0 7 1,00 1,00 app\n\n"
        f"# Time UID PID minflt/s majflt/s VSZ RSS %MEM Command\n"
        f"{time} 0 7 0,00 0,00 9000 {1024 * (i + 1)} 0,02 app --key secret\n"
        for i, time in enumerate(times)
    ]
    average = "Durchschn.: 0 7 0,00 0,00 9000 2048 0,02 app\n"
    recording = recording_of(
        "\n".join(["Linux 6.1 (h) \t14.03.2025 \t_x86_64_\t(4 CPU)\n", *blocks, average])
    )
    (rss,) = recording.chosen()
    assert rss.name == 'RSS{command="app",pid="7"}'
    assert (rss.times.tolist(), rss.values.tolist()) == ([0, 1, 2], [MIB, 2 * MIB, 3 * MIB])
    assert recording.started_at.isoformat().startswith("2025-03-14T23:59:59")


def test_dotnets_newer_counters_are_known_and_its_rates_are_not_judged():
    counters = {
        "dotnet.process.memory.working_set (By),Metric": 5000,
        "dotnet.gc.last_collection.heap.size (By)[gc.heap.generation=gen0],Metric": 1,
        "dotnet.gc.heap.total_allocated (By / 1 sec),Rate": 2,
        "dotnet.timer.count ({timer}),Metric": 3,
    }
    rows = [
        f"09/20/2026 16:08:0{t},System.Runtime,{c},{n}"
        for t in range(3)
        for c, n in counters.items()
    ]
    text = "\n".join(["Timestamp,Provider,Counter Name,Counter Type,Mean/Increment", *rows, ""])
    assert [(s.role, s.unit, s.values[0]) for s in recording_of(text).chosen()] == [
        ("memory", "bytes", 5000),
        ("resource", "count", 3),
    ]


NVIDIA = {
    "timestamp": "2025/03/14 10:30:{t:02}.00{gpu}",
    "index": "{gpu}",
    "name": "NVIDIA A100",
    "utilization.gpu [%]": "{t} %",
    "power.draw [W]": "[N/A]",
    "memory.used [MiB]": "{used} MiB",
    "memory.total [MiB]": "81920 MiB",
}


@pytest.mark.parametrize("without", [(), ("index",), ("timestamp",), ("index", "timestamp")])
@pytest.mark.parametrize("header", ["once", "each time", "never"])
def test_each_gpu_is_a_series_however_nvidia_smi_was_asked(without, header):
    fields = {name: cell for name, cell in NVIDIA.items() if name not in without}
    if header == "never":
        del fields["memory.total [MiB]"]
    lines = []
    for t in range(40):
        lines += [", ".join(fields)] * (header == "each time" or (header == "once" and not t))
        for gpu, used in enumerate([500, 4000 + 2 * t]):
            lines.append(", ".join(fields.values()).format(t=t, gpu=gpu, used=used))
    result = as_json(judge(recording_of("\n".join([*lines, ""]))))
    assert [*leaks(result).values()] == [pytest.approx(2 * MIB, rel=0.02)]
    assert [series["verdict"] for series in result["series"]] == ["clean", "leak"]


def test_a_table_is_found_in_the_text_of_an_issue():
    text = """It grows, see:

| **When** | RSS | Note |
|:---|---:|---|
| start | ~200 MB | a \\| b |
| 30 min | 450 MB (+250) | |
| 1h | **1.2 GB** 🔴 | OOM soon |
| Average | 616 MB | |

Any idea?
"""
    (series,) = recording_of(text).chosen()
    assert (series.times.tolist(), series.values.tolist()) == ([0, 1800, 3600], [2e8, 4.5e8, 1.2e9])


def test_of_two_tables_neither_is_picked():
    table = "| t | rss_mb |\n|--|--|\n" + "".join(f"| {t} | 5 |\n" for t in range(4))
    with pytest.raises(BadInputError, match="line 3 and another at line 10"):
        recording_of(f"{table}\n{table}")


def test_json_lines_may_have_other_lines_between_them_and_keys_that_come_late():
    rows = [
        {"ts": 1741948200000, "mem": {"rss_mb": 1}},
        {"ts": 1741948202000, "mem": {"rss_mb": 2}, "fds": 9},
    ]
    text = "{}\nlistening on :80\n{}\n".format(*map(json.dumps, rows))
    assert values(text) == {"mem.rss_mb": [1e6, 2e6], "fds": [9]}
    assert any("from line 2" in note for note in recording_of(text).notes)


SAMPLES = [{"t": t, "mem": {"rss_mb": 200 + t}} for t in range(5)]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(SAMPLES),
        json.dumps(SAMPLES, indent=2),
        "[\n" + ",\n".join(map(json.dumps, SAMPLES)) + "\n]\n",
        "\n".join(json.dumps(sample, indent=2) for sample in SAMPLES),
        json.dumps([*SAMPLES, {"t": 5, "rss_mb": 12345}])[:-5],
    ],
    ids=["one line", "indented", "a line each", "as jq prints", "cut off"],
)
def test_an_array_of_samples_reads_as_json_lines_do(text):
    assert values(text) == {"mem.rss_mb": [(200 + t) * 1e6 for t in range(5)]}


def test_json_that_is_nested_too_deeply_is_refused():
    with pytest.raises(BadInputError, match="nested too deeply"):
        recording_of('{"a":' * 5000 + "1" + "}" * 5000)


def test_an_array_that_breaks_midway_is_refused_with_the_line():
    with pytest.raises(BadInputError, match="line 3 is not JSON"):
        recording_of('[\n{"rss": 1},\n{"rss" 2},\n{"rss": 3}]')


@pytest.mark.parametrize(
    ("top", "row", "rule", "bottom"),
    [
        ("", "{:>6}  {:>6}  {:>6}", "------  ------  ------", ""),
        ("======  ===  ===", "{:>6}  {:>6}  {:>6}", "======  ===  ===", "======  ===  ==="),
        ("", " {} | {} | {}", "------+-----+-----", "(2 rows)"),
        ("+---+---+---+", "| {} | {} | {} |", "+===+===+===+", "+---+---+---+"),
        ("┏━━━┳━━━┳━━━┓", "│ {} │ {} │ {} │", "┡━━━╇━━━╇━━━┩", "└───┴───┴───┘"),
    ],
    ids=["tabulate", "rst", "psql", "mysql", "rich"],
)
@pytest.mark.parametrize("is_repeated", [False, True], ids=["once", "in a loop"])
def test_a_table_is_read_between_its_rules(top, row, rule, bottom, is_repeated):
    def table(times):
        rows = [row.format(t, pid, f"{pid + t}M") for t in times for pid in (100, 200)]
        return "\n".join([top, row.format("time", "pid", "rss"), rule, *rows, bottom, ""])

    text = "".join(table([t]) for t in range(9)) if is_repeated else table(range(9))
    assert values(text) == {
        f'rss{{pid="{pid}"}}': [(pid + t) * MIB for t in range(9)] for pid in (100, 200)
    }


@pytest.mark.parametrize(
    "log",
    [
        "".join(f"{n} - {90 + 6.5 * n} MB\nhandles (after sweep): 0\n" for n in range(18)),
        "".join(f"{n} - {90 + 6.5 * n} MB\nhandles (after sweep): {n}\n" for n in range(18)),
        "starting the memory test\n" + "".join(f"{n} - {90 + 6.5 * n} MB\n" for n in range(18)),
    ],
    ids=["a message that repeats", "a message that changes", "a title"],
)
def test_a_log_whose_lines_have_as_many_words_is_no_table(log):
    with pytest.raises(BadInputError, match="--pattern"):
        recording_of(log)


def test_a_log_in_prose_is_refused_with_the_hint():
    with pytest.raises(BadInputError, match="--pattern"):
        result_of("prose_log.txt")


def test_each_worker_in_a_ruled_table_leaks_what_it_copies():
    found = leaks(result_of("ruled_table.txt"))
    assert {*found} == {f'{m}{{pid="{pid}"}}' for m in ("pss", "uss") for pid in range(5101, 5109)}


@pytest.mark.parametrize("label", ["k8s.pod.name", "k8s_pod_name", '"k8s.pod.name"'])
@pytest.mark.parametrize(
    "text",
    [
        "time,k8s.pod.name,rss_bytes\n" + "".join(f"{t},a,1\n{t},b,2\n" for t in range(3)),
        "".join(
            f'rss_bytes{{"k8s.pod.name"="{pod}"}} {value} {t}\n'
            for pod, value in (("a", 1), ("b", 2))
            for t in range(3)
        ),
    ],
    ids=["table", "openmetrics"],
)
def test_only_selects_by_a_label_with_dots(text, label):
    assert [*values(text, only=[f'{{{label}="b"}}']).values()] == [[2, 2, 2]]
    assert len({series.target for series in recording_of(text).series}) == 2


def test_the_library_reads_a_log_by_its_pattern():
    recording = tensorsoak_judge.read(
        DATA / "inputs/key_value.log", pattern=r"rss: (?P<rss>\S+ MB)"
    )
    assert tensorsoak_judge.judge(recording).diagnosis == "host_leak"
