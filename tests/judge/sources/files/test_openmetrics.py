import math

import pytest

from support.files import recording_of
from tensorsoak_judge.sources import read_openmetrics
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.verdict.overall import judge

MIB = 1 << 20
START = 1_741_948_200


def lines(name, value, stamp=lambda seconds: seconds):
    return "".join(f"{name} {value(n)} {stamp(START + 60 * n)}\n" for n in range(60))


def leak(n):
    return (200 + 2 * n) * MIB


RSS = 'process_resident_memory_bytes{job="a b",note="} \\" #"}'
FORMS = {
    "as backtest writes it": lines(RSS, leak) + "# EOF\n",
    "no labels and no end": lines("rss_bytes", leak),
    "metadata": "# HELP rss_bytes Memory.\n# TYPE rss_bytes gauge\n" + lines("rss_bytes", leak),
    "milliseconds": lines(RSS, leak, lambda seconds: 1000 * seconds),
    "exemplars": lines(RSS, leak, lambda seconds: f'{seconds}.0 # {{trace="a"}} 1'),
    "quoted names": lines('{"process.memory.bytes","k8s.pod.name"="a"}', leak),
    "newest first": "".join(lines(RSS, leak).splitlines(keepends=True)[::-1]),
    "cut off": lines(RSS, leak) + f"{RSS} 5 17419",
    "utf-16": (lines(RSS, leak) + "# EOF").replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_leak_is_found_at_its_rate_and_date(form):
    judgement = judge(recording_of(FORMS[form]))
    (finding,) = judgement.series
    assert finding.rate_per_second == pytest.approx(2 * MIB / 60, rel=0.02)
    assert (len(finding.series.times), judgement.recording.started_at.timestamp()) == (60, START)


def test_counters_garbage_and_states_leave_a_healthy_service_clean():
    text = (
        lines(RSS, lambda n: 200 * MIB)
        + "# TYPE orders counter\n"
        + lines("orders", lambda n: 900 + 7 * n)
        + lines('jvm_memory_used_bytes{id="G1 Eden Space"}', leak)
        + lines('jvm_memory_used_bytes{id="G1 Old Gen"}', lambda n: 90 * MIB)
        + lines("container_last_seen", lambda n: START + 60 * n)
        + f'ALERTS{{alertname="Slow"}} 1 {START}\n# EOF\n'
    )
    assert judge(recording_of(text)).verdict == "clean"


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        *((name, "inconclusive") for name in ("memory_total", "rss_bytes_total", "heap_count")),
        ("jvm_gc_memory_allocated_bytes_total", "clean"),
        ("jvm_gc_memory_promoted_bytes_total", "clean"),
        ("http_connections_total", "clean"),
    ],
)
def test_memory_that_is_declared_a_counter_may_still_be_the_leak(name, verdict):
    text = f"# TYPE {name.removesuffix('_total')} counter\n" + lines(name, leak)
    assert judge(recording_of(text + lines(RSS, lambda n: 200 * MIB))).verdict == verdict


def test_a_pods_cgroup_is_judged_only_if_its_containers_are_missing():
    name = 'container_memory_working_set_bytes{{container="{}",pod="{}"}}'.format
    text = lines(name("app", "api"), lambda n: 90 * MIB) + lines(name("", "api"), lambda n: MIB)
    judgement = judge(recording_of(text + lines(name("", "db"), leak)))
    assert {found.series.name: found.verdict for found in judgement.series} == {
        name("app", "api"): "clean",
        name("", "db"): "leak",
    }


def test_picking_a_pod_by_label_does_not_judge_its_counters():
    text = lines('rss_bytes{pod="a"}', lambda n: 200 * MIB) + lines('rss_bytes{pod="b"}', leak)
    text += lines('sent_bytes_total{pod="a"}', leak)
    assert judge(recording_of(text, only=['{pod="a"}'])).verdict == "clean"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# TYPE up gauge\nup 1\n", "line 2 has no timestamp.*URL"),
        (f'up{{a="b"}} 1 {START}\nup{{a="b"}} one {START}\n', "line 2 is not a sample"),
        (f'up{{a="b"}} 1 {START}\nup{{a=b}} 1 {START}\n', "line 2 is not a sample"),
        (f'up{{a="b"}} 1 {START}000000\n', "line 1 is not a sample"),
        ("# EOF\n", "no samples"),
    ],
)
def test_a_file_with_no_history_is_refused_with_the_line(text, message):
    with pytest.raises(BadInputError, match=message):
        recording_of(text)


def test_a_file_with_too_many_series_is_refused_until_some_are_picked():
    text = "".join(f'rss_bytes{{pod="p{n}"}} 1 {START}\n' for n in range(1001))
    with pytest.raises(BadInputError, match=r"1,001 series.*--only"):
        recording_of(text)
    assert len(recording_of(text, only=['{pod=~"p1."}']).series) == 10


def test_the_rows_keep_their_labels_and_values_as_written(tmp_path):
    (tmp_path / "a.om").write_text('x{b="2",a="1"} NaN 20\nx{a="1",b="2"} 3 10.5\n# EOF\n')
    (row,) = read_openmetrics(str(tmp_path / "a.om"))
    assert (row.labels, row.times.tolist()) == ({"__name__": "x", "a": "1", "b": "2"}, [10.5, 20])
    assert row.values.tolist() == pytest.approx([3, math.nan], nan_ok=True)


@pytest.mark.parametrize("comments", [0, 33], ids=["small", "streamed"])
def test_a_history_keeps_the_wanted_series_and_must_be_whole(tmp_path, comments):
    path = tmp_path / "a.om"
    text = f"# {'x' * MIB}\n" * comments + lines("a", leak) + lines("b", leak)
    path.write_text(text)
    (row,) = read_openmetrics(str(path), lambda labels: labels["__name__"] == "b")
    assert (row.name, row.values.tolist()) == ("b", [*map(leak, range(60))])
    path.write_text(text[:-3])
    with pytest.raises(BadInputError, match=f"a.om: it is cut off in line {comments + 120}"):
        read_openmetrics(str(path))
