"""Whole runs of made-up trees, read through a stand-in for /proc, with no waiting."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pytest

from tensorsoak_judge.report.statements import findings
from tensorsoak_judge.report.summary import sentence
from tensorsoak_judge.sources import sampling
from tensorsoak_judge.sources.process import procfs, pss, tree_probe
from tensorsoak_judge.sources.process.tree import Tree
from tensorsoak_judge.sources.process.tree_probe import TreeProbe
from tensorsoak_judge.sources.selection import SeriesSelection
from tensorsoak_judge.verdict.overall import judge

MIB = 2**20
ROOT = 5_000_000  # above any real pid
SECONDS_PER_READ = 50e-6


@dataclass
class Fake:
    """Times are shares of the run. `memory` gives MiB by the share of its own life."""

    memory: object = field(default=lambda _: 30)
    start: float = 0.0
    end: float = 1.0
    program: str = "python work.py"
    is_fork: bool = False


def leaking(age):
    return 30 + 40 * age


@pytest.fixture
def run(monkeypatch):
    def run(*fakes, seconds=15.0, ended_normally=True, ignored=()):
        """The first is the root, and the nth has the pid ROOT + n."""
        clock, cpu = [0.0], [0.0]
        starts, ends = np.array([(fake.start, fake.end) for fake in fakes]).T

        def listed():
            now = clock[0] / seconds
            return {(ROOT + int(n), 0) for n in np.flatnonzero((starts <= now) & (now <= ends))}

        def lineage(pid):
            return procfs.Lineage(ROOT if pid != ROOT else 1, 1, 1, pid, fakes[pid - ROOT].is_fork)

        def status(pid):
            cpu[0] += SECONDS_PER_READ
            fake = fakes[pid - ROOT]
            age = (clock[0] / seconds - fake.start) / (fake.end - fake.start)
            return procfs.Status(b"", int(fake.memory(age) * MIB), 0, 1)

        def wait(pause):
            clock[0] += pause
            return clock[0] > seconds

        class Time:
            monotonic = staticmethod(lambda: clock[0])
            thread_time = staticmethod(lambda: cpu[0])

        for module in (sampling, tree_probe, pss):
            monkeypatch.setattr(module, "time", Time)
        monkeypatch.setattr(procfs, "list_processes", listed)
        monkeypatch.setattr(procfs, "read_lineage", lineage)
        monkeypatch.setattr(procfs, "read_status", status)
        monkeypatch.setattr(
            procfs, "read_program", lambda pid: procfs.Program(fakes[pid - ROOT].program)
        )
        monkeypatch.setattr(procfs, "list_shared_files", dict)
        monkeypatch.setattr(procfs, "count_descriptors", lambda _: 8)
        monkeypatch.setattr(procfs, "group_descriptors", lambda _: Counter(pipe=8))
        monkeypatch.setattr(procfs, "group_threads", lambda _: Counter(python=1))
        run.probe = TreeProbe(Tree(ROOT), None, None)
        list(run.probe.samples(wait=wait))
        selection = SeriesSelection(ignored=ignored)
        return judge(selection.apply(run.probe.recording(ended_normally, selection.ignores)))

    return run


def warming(age):
    return min(60, 300 * age)


def job(age):
    return min(60, 600 * age) + 100 * (age > 0.8)


HEALTHY = {
    "saves at the end": [Fake(lambda age: 30 if age < 0.9 else 30 + 2000 * (age - 0.9))],
    "holds a result at the end": [Fake(lambda age: 30 if age < 0.8 else 300)],
    "a late burst": [Fake(lambda age: 130 if 0.65 < age < 0.72 else 30)],
    "a late pool": [Fake(), *[Fake(warming, 0.7) for _ in range(8)]],
    "a gradual pool": [Fake(), *[Fake(warming, n / 7) for n in range(6)]],
    "many short jobs": [Fake(), *[Fake(leaking, n / 12, (n + 1) / 12) for n in range(12)]],
    "jobs that start up, work and save": [
        Fake(),
        *[Fake(job, n / 4, (n + 1) / 4) for n in range(4)],
    ],
    "a slow start-up": [Fake(lambda age: min(300, 900 * age))],
    "a job beside a pool": [Fake(), *[Fake(warming) for _ in range(4)], Fake(job, 0.5, 0.7)],
    "a last worker of one second": [Fake(), Fake(leaking, 0.93)],
    "a last crowd": [Fake(), *[Fake(leaking, 0.97) for _ in range(40)]],
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_tree_is_clean(run, name):
    assert run(*HEALTHY[name]).verdict == "clean"


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in HEALTHY if len(HEALTHY[name]) > 1])
def test_workers_raise_no_alarm_in_a_run_that_is_stopped(run, name):
    assert run(*HEALTHY[name], ended_normally=False).verdict == "clean"


# The last process leaks.
LEAKING = {
    "then frees and lingers": [Fake(lambda age: leaking(age) if age < 0.75 else 10)],
    "then frees slowly": [Fake(lambda age: leaking(age) if age < 0.7 else 58 - 150 * (age - 0.7))],
    "then saves and frees": [
        Fake(lambda age: leaking(age) if age < 0.85 else 300 if age < 0.92 else 10)
    ],
    "from late on": [Fake(lambda age: 30 + max(0, 200 * (age - 0.75)))],
    "beside one that shrinks": [Fake(), Fake(lambda age: 200 - 150 * age), Fake(leaking)],
    "with bursts, and a last sample in its teardown": [
        Fake(lambda age: 70 if age > 0.985 else 140 + 40 * age + 35 * (0.1 < 6 * age % 1 < 0.2))
    ],
    "in a late worker": [Fake(), Fake(leaking, 0.6)],
    "in a worker that ends early": [Fake(), Fake(leaking, 0, 0.4)],
    "after a healthy worker": [Fake(), Fake(end=0.5), Fake(leaking, 0.5)],
    "in recycled workers": [
        Fake(),
        *[Fake(leaking, n / 3, (n + 1) / 3) for n in range(2)],
        Fake(lambda age: 30 + 90 * age, 2 / 3),
    ],
    "before a longer evaluation": [Fake(), Fake(start=0.3), Fake(leaking, 0, 0.3)],
    "in the last three seconds": [Fake(lambda age: 30 + max(0, 900 * (age - 0.8)))],
    "among more workers than get a series": [
        *[Fake(lambda age: min(90, 900 * age)) for _ in range(35)],
        Fake(leaking),
    ],
}


@pytest.mark.parametrize("name", LEAKING)
def test_the_headline_names_the_process_that_leaks(run, name):
    judgement = run(*LEAKING[name])
    assert judgement.diagnosis == "host_leak"
    assert f"pid {ROOT + len(LEAKING[name]) - 1}" in sentence(judgement)
    assert "python work.py" in sentence(judgement)


def test_a_leak_spread_thinly_shows_in_the_sum(run):
    judgement = run(Fake(), *[Fake(lambda age: 30 + 3 * age) for _ in range(8)])
    assert [f.series.name for f in judgement.series if f.verdict == "leak"] == [
        'memory_bytes{pid="all"}'
    ]


def test_an_ignored_program_is_left_out_of_the_sum_too(run):
    fakes = Fake(lambda age: 30 + age), Fake(lambda age: 30 + age), Fake(leaking, program="cache")
    assert run(*fakes).verdict == "leak"
    assert run(*fakes, ignored=['memory_bytes{program="cache"}']).verdict == "clean"


def test_pages_from_before_a_fork_count_once(run):
    forks = [Fake(lambda _: 500, 0.1, is_fork=True) for _ in range(8)]
    series = run(Fake(lambda _: 500), *forks, Fake(lambda _: 20)).recording.series
    assert next(s for s in series if s.name == "tree_memory_bytes").values.max() == 520 * MIB


@pytest.mark.parametrize(
    ("count", "size", "kind"),
    [(40, 0, "resource_leak"), (12, 30, "host_leak"), (7, 30, "host_leak")],
)
def test_processes_that_pile_up_are_a_leak(run, count, size, kind):
    pile = [Fake(lambda _: size, n / count) for n in range(count)]
    assert run(Fake(), *pile).diagnosis == kind


@pytest.mark.slow
@pytest.mark.parametrize("rate", [8, 30, 300])
@pytest.mark.parametrize("rise", [3, 4.5, 8])
@pytest.mark.parametrize("seconds", [20, 120])
def test_a_last_rise_that_goes_on_for_seconds_is_never_clean(run, seconds, rise, rate):
    late = Fake(lambda age: 200 + rate * max(0, (age - 1) * seconds + rise))
    assert run(late, seconds=seconds).verdict != "clean"


@pytest.mark.parametrize(
    "size",
    [
        lambda age: min(100, 900 * age) + 60 * (0.03 < age < 0.1) + 16 * (5 * age // 1.02),
        lambda age: 250 + 35 * age + 70 * (6.3 * age % 1) + 40 * (4.4 * age % 1 < 0.2),
    ],
    ids=["a last step like the earlier ones", "under swings that are larger"],
)
def test_growth_that_is_hard_to_see_is_not_clean(run, size):
    assert run(Fake(size), seconds=40).verdict != "clean"


@pytest.mark.slow
@pytest.mark.parametrize("at_once", [1, 2, 8])
@pytest.mark.parametrize("turns", [1, 2, 5, 10])
def test_a_leak_that_is_split_over_children_is_never_clean(run, turns, at_once):
    each = max(60 / turns / at_once, 2)
    ends = [(n / turns, (n + 1) / turns) for n in range(turns)] * at_once
    children = [Fake(lambda age: 30 + each * age, *pair) for pair in ends]
    assert run(Fake(), *children, seconds=40).verdict != "clean"


def test_a_step_at_the_end_is_a_result_only_if_the_command_exits_by_itself(run):
    assert run(*HEALTHY["holds a result at the end"], ended_normally=False).verdict != "clean"


def test_every_sample_of_a_process_is_kept(run):
    series = {one.metric: one for one in run(*HEALTHY["saves at the end"]).recording.series}
    assert np.array_equal(series["memory_bytes"].values, series["tree_memory_bytes"].values)


def test_a_large_tree_is_sampled_less_often_once_it_has_had_its_free_time(run):
    run(*[Fake() for _ in range(40)], ignored=["memory_bytes", "descriptors", "threads"])
    gaps = np.diff(run.probe.recorder.recording().series[0].times)
    assert gaps[0] == pytest.approx(0.2)
    assert 0.005 < 40 * SECONDS_PER_READ / gaps[-1] < 0.008


def test_workers_that_leak_alike_are_one_statement(run):
    judgement = run(Fake(), *[Fake(leaking) for _ in range(6)])
    assert (len(judgement.symptoms), len(findings(judgement))) == (6, 1)


def test_a_start_up_is_no_part_of_the_amount(run):
    judgement = run(Fake(lambda age: min(200, 4000 * age) + 40 * age))
    assert float(judgement.series[0].reason.split()[2]) == pytest.approx(40, abs=2)


def test_a_worker_that_leaks_is_told_from_its_siblings_and_from_their_sum(run):
    judgement = run(Fake(), Fake(), Fake(leaking), Fake())
    assert sentence(judgement).startswith(f"Host leak: pid {ROOT + 2}: worker 2 of 3: ")
    assert len(judgement.symptoms) == 1


def test_an_only_worker_is_told_from_its_parent_and_has_no_number(run):
    headline = sentence(run(Fake(), Fake(leaking)))
    assert headline.startswith(f"Host leak: pid {ROOT + 1}: the child process: ")


@pytest.mark.parametrize(
    ("mebibytes", "seconds", "verdict"),
    [(40, 40, "inconclusive"), (400, 40, "leak"), (40, 600, "leak")],
)
def test_a_young_node_process_may_be_sizing_its_heap(run, mebibytes, seconds, verdict):
    node = Fake(lambda age: 30 + mebibytes * age, program="node app.js")
    judgement = run(node, seconds=seconds)
    assert judgement.verdict == verdict
    assert ("sizing its heap" in sentence(judgement)) == (seconds == 40)


@pytest.mark.slow
@pytest.mark.parametrize(("memory", "verdict"), [(job, "clean"), (leaking, "leak")])
def test_a_day_of_short_workers_leaves_few_histories(run, memory, verdict):
    workers = [Fake(memory, n / 3000, (n + 4) / 3000) for n in range(3000)]
    judgement = run(Fake(), *workers, seconds=86400.0)
    assert judgement.verdict == verdict
    assert run.probe.tree.forgotten > 2900
    assert len(judgement.recording.series) < 110
    assert max(len(series.times) for series in judgement.recording.series) < 12_000
