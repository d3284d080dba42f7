import json
from datetime import UTC, datetime

import numpy as np
import pytest

from tensorsoak_judge.sources.dispatch import gather
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.verdict.overall import judge

MIB = 1 << 20
START = 1_741_948_200


def result(values, step=60, start=0, **labels):
    points = [[START + start + step * n, str(value)] for n, value in enumerate(values)]
    return {"metric": {"__name__": "x_bytes", **labels}, "values": points}


def answer(*results, kind="matrix", **more):
    return {"status": "success", "data": {"resultType": kind, "result": results}, **more}


@pytest.fixture
def read(tmp_path):
    def read(content, **flags):
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        (tmp_path / "answer.json").write_text(text)
        return gather(Request(str(tmp_path / "answer.json"), **flags), None, print)

    return read


def test_a_saved_answer_gives_its_leak_and_its_date(read):
    recording = read(answer(result(["NaN", *(MIB * (200 + 2 * n) for n in range(60)), "+Inf"])))
    assert recording.started_at == datetime(2025, 3, 14, 10, 31, tzinfo=UTC)
    assert judge(recording).series[0].rate_per_second == pytest.approx(2 * MIB / 60, rel=0.02)


def test_a_result_without_a_name_has_no_unit_until_it_is_given_one(read):
    saved = answer(result(range(200, 260)) | {"metric": {"pod": "a"}})
    assert read(saved).series[0].unit == "unknown"
    assert read(saved, unit=["value=MiB"]).series[0].values[0] == 200 * MIB


@pytest.mark.parametrize(
    ("remark", "verdict"),
    [
        ({"warnings": ["store eu-1 is unreachable"]}, "inconclusive"),
        ({"isPartial": True}, "inconclusive"),
        ({"warnings": ["PromQL info: metric might not be a counter"]}, "clean"),
        ({"infos": ["PromQL info: metric might not be a counter"], "warnings": None}, "clean"),
    ],
)
def test_partial_data_is_never_clean_and_an_info_is_only_a_note(read, remark, verdict):
    judgement = judge(read(answer(result([200 * MIB] * 60), **remark)))
    assert judgement.verdict == verdict
    (note,) = judgement.notes
    assert note.endswith(("unreachable", "partial", "counter"))


@pytest.mark.parametrize("step", [5, 14, 15, 40, 60])
def test_a_step_finer_than_the_scrapes_invents_no_samples(read, step):
    scraped = np.random.default_rng(step).integers(200 * MIB, 210 * MIB, 60)
    (series,) = read(answer(result(scraped[np.arange(0, 3600, step) // 60], step))).series
    assert series.values.tolist() == scraped.tolist()


def test_a_count_that_often_stands_still_keeps_its_samples(read):
    counts = np.cumsum(np.random.default_rng(0).random(300) < 0.3)
    assert len(read(answer(result(counts))).series[0].values) == 300


@pytest.mark.parametrize(
    ("old", "new", "is_restart"),
    [
        ({"pod": "p", "id": "/a", "name": "a"}, {"pod": "p", "id": "/b", "name": "b"}, True),
        ({"pod": "p", "uid": "1", "instance": "a"}, {"pod": "p", "uid": "2"}, True),
        ({"name": "api", "id": "/a", "image": "v1"}, {"name": "api", "id": "/b"}, True),
        ({"name": "api", "id": "/a"}, {"name": "db", "id": "/b"}, False),
        ({"pod": "p", "id": "/a"}, {"pod": "q", "id": "/b"}, False),
    ],
)
def test_only_the_same_container_under_new_labels_is_a_restart(read, old, new, is_restart):
    metric = {"__name__": "container_memory_rss"}
    lives = result([MIB] * 65, **metric, **old), result([MIB] * 60, start=3600, **metric, **new)
    judgement = judge(read(answer(*lives)))
    assert (judgement.verdict, len(judgement.series)) == (
        ("failed", 1) if is_restart else ("clean", 2)
    )


def test_a_restart_in_the_last_minutes_is_seen_though_the_old_life_is_still_repeated(read):
    old, new = result([MIB] * 60, pod="p", id="a"), result([5, 6], start=58 * 60, pod="p", id="b")
    assert judge(read(answer(old, new))).symptoms[0].onset == 58 * 60


def test_a_dead_container_that_is_listed_for_long_is_still_a_restart(read):
    labels = {"__name__": "container_memory_rss", "pod": "p", "container": "c"}
    old, new = (
        result([MIB] * 60, id="a", **labels),
        result([MIB] * 60, start=2400, id="b", **labels),
    )
    assert judge(read(answer(old, new))).symptoms[0].onset == 2400


RESTARTS = {"__name__": "kube_pod_container_status_restarts_total", "job": "kube-state-metrics"}
CADVISOR = {"__name__": "container_memory_working_set_bytes", "job": "kubelet", "instance": "n:1"}


@pytest.mark.parametrize(
    "whose",
    [{"pod": "api"}, {"pod": "kube-state-metrics-0", "exported_pod": "api"}],
    ids=["honor_labels", "exported"],
)
def test_a_counted_restart_is_a_crash_of_that_containers_memory_series(read, whose):
    leaking = [MIB * (200 + 10 * (n % 40)) for n in range(80)]
    judgement = judge(
        read(
            answer(
                result(leaking, **CADVISOR, pod="api", container="app"),
                result([MIB * 90] * 80, **CADVISOR, pod="api", container="proxy"),
                result([MIB * 90] * 80, **CADVISOR, pod="db", container="app"),
                result([3] * 42 + [4] * 38, **RESTARTS, **whose, container="app"),
            )
        )
    )
    api, proxy, db = (finding.series for finding in judgement.series)
    assert (api.restarts, proxy.restarts, db.restarts) == ((40 * 60,), None, None)
    assert [(s.kind, s.target) for s in judgement.symptoms] == [
        ("crash", api.target),
        ("host_leak", api.target),
    ]


@pytest.mark.parametrize(("last", "verdict"), [(3, "clean"), (4, "failed")])
def test_only_restarts_within_the_range_are_a_crash(read, last, verdict):
    counter = result([3] * 40 + [last] * 20, **RESTARTS, pod="api")
    assert judge(read(answer(result([MIB * 90] * 60, pod="db"), counter))).verdict == verdict


def test_series_that_run_side_by_side_are_no_restart(read):
    pools = [result([MIB] * 60, start=n, pod="p", name=f"pool-{n}") for n in range(2)]
    assert judge(read(answer(*pools))).verdict == "clean"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (answer({"metric": {}, "value": [START, "1"]}, kind="vector"), "instant query"),
        ({"status": "error", "errorType": "timeout", "error": "query timed out"}, "timed out"),
        (answer(), "matched no series"),
        (answer(result(["1", "many"])), r"result\.0\.values\.1\.1"),
        (answer(result([1, 2], start=START * 1000)), "not seconds"),
        (json.dumps(answer(result(range(60))))[:-200], "not one whole answer"),
    ],
    ids=["instant", "error", "empty", "text", "milliseconds", "cut off"],
)
def test_an_answer_that_holds_no_history_is_refused_with_its_cause(read, content, message):
    with pytest.raises(BadInputError, match=message):
        read(content)
