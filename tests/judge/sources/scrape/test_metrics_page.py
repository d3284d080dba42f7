import itertools
import re
from contextlib import closing, contextmanager

import pytest

from support.processes import DATA, ROOT
from support.prometheus import free_port, running_prometheus
from support.servers import answering
from tensorsoak_judge.sources.classify.known_metrics import WATCHED
from tensorsoak_judge.sources.classify.metrics import describe_metric
from tensorsoak_judge.sources.dispatch import gather
from tensorsoak_judge.sources.recorder import Recorder
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.sources.scrape.metrics_page import GAUGES, MAX_PAGE_BYTES, MetricsPage
from tensorsoak_judge.sources.selection import SeriesSelection
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.verdict.overall import judge

FOREIGN = """\
# TYPE requests counter
requests 5
broken{ 1
heap_bytes{space="old",app="a"} 2.5e+07 1700000000000
heap_bytes{space="new",app="a"} 1e6
"""
MIB = 1 << 20


@contextmanager
def page_that_says(answer):
    """`answer` gives the nth page, or None for an error."""
    count = itertools.count()

    def respond(_):
        page = answer(next(count))
        return (500, "") if page is None else (200, page)

    with answering(respond) as url:
        yield f"{url}/metrics"


def watched(**flags):
    return judge(gather(Request(interval=0.01, **flags), None, print))


def test_the_real_service_has_every_default_column_whatever_the_proxy(service, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    with closing(MetricsPage(f"{service.url}/metrics")) as page:
        sample = page.sample()
    assert list(sample)[:5] == list(GAUGES)
    assert {"tensorsoak_steps_total", 'tensorsoak_state{state="failed"}', "up"} < set(sample)
    assert sample["tensorsoak_native_tensors"] == service.status()["native"]


def test_a_foreign_page_is_read_by_name_and_label():
    with (
        page_that_says(lambda _: FOREIGN) as url,
        closing(
            MetricsPage(
                url, SeriesSelection(metrics=["requests", 'heap_bytes{space="old"}', "broken"])
            )
        ) as page,
    ):
        assert page.sample() == {"requests": 5, 'heap_bytes{app="a",space="old"}': 2.5e7, "up": 1}


@pytest.mark.parametrize(
    ("page", "metric", "message"),
    [
        (FOREIGN, ["heap_byts"], r"no metric heap_byts; did you mean heap_bytes\?"),
        (FOREIGN, None, "--metric; did you mean heap_bytes"),
        ("<html>hello there</html>", None, "not a metrics page"),
        (None, None, "status 500"),
        ("#" * (MAX_PAGE_BYTES + 1), None, "over 32 MiB"),
    ],
    ids=["misspelt", "nothing to watch", "html", "error", "huge"],
)
def test_a_useless_page_is_refused_before_sampling(page, metric, message):
    with page_that_says(lambda _: page) as url, pytest.raises(BadInputError, match=message):
        watched(source=url, metric=metric)


def test_a_target_that_was_never_there_is_bad_input_and_its_password_is_not_shown():
    url = f"http://me:hunter2@127.0.0.1:{free_port()}/metrics"
    with pytest.raises(BadInputError, match=r"cannot read http://127\.0\.0\.1"):
        watched(source=url)
    with closing(MetricsPage(url)) as page:
        assert page.sample() == {"up": 0}


@pytest.mark.parametrize("later", [None, "process_start_time_seconds 1700000500\n"])
def test_a_target_that_dies_or_restarts_has_crashed(later):
    first = "process_resident_memory_bytes 1e8\nprocess_start_time_seconds 1700000000\n"
    with page_that_says(lambda nth: first if nth < 2 else later) as url:
        assert watched(source=url, duration=0.3).diagnosis == "crash"


def replayed(page, scrapes=60, **flags):
    """The verdict on `page(n)` for each n, as if two seconds apart."""
    selection = Request("http://page", **flags).selection
    recorder = Recorder(describe_metric, None)
    with (
        page_that_says(lambda nth: page(max(0, nth - 1))) as url,
        closing(MetricsPage(url, selection)) as probe,
    ):
        probe.check()
        for nth in range(scrapes):
            recorder.add(nth * 2, probe.sample())
        return judge(selection.apply(probe.complete(recorder.recording())))


def names(judgement, verdict=None):
    return [f.series.name for f in judgement.series if verdict in (None, f.verdict)]


@pytest.mark.parametrize(
    ("name", "step", "kind"),
    [
        ("go_memstats_heap_alloc_bytes", MIB, "host_leak"),
        ("go_goroutines", 5, "resource_leak"),
        ("process_open_fds", 5, "resource_leak"),
        ('jvm_memory_used_bytes{area="heap",id="G1 Old Gen"}', MIB, "host_leak"),
        ('jvm_memory_used_bytes{area="nonheap",id="Metaspace"}', MIB, "host_leak"),
        ("process_files_open_files", 5, "resource_leak"),
        ("dotnet_total_memory_bytes", MIB, "host_leak"),
        ('dotnet_gc_last_collection_heap_size_bytes{gc_heap_generation="loh"}', MIB, "host_leak"),
        ('container_memory_working_set_bytes{id="/docker/1f",name="api"}', MIB, "host_leak"),
        ('DCGM_FI_DEV_FB_USED{gpu="0"}', 1, "host_leak"),
        ("node_memory_MemAvailable_bytes", -MIB, "host_leak"),
    ],
)
def test_a_leak_in_what_a_common_client_exports_is_found_with_no_flag(name, step, kind):
    judgement = replayed(lambda n: f"{name} {100 * abs(step) + step * n}\n", scrapes=30)
    assert (judgement.diagnosis, names(judgement, "leak")) == (kind, [name])
    per_scrape = 5 if kind == "resource_leak" else MIB
    assert judgement.series[0].rate_per_second == pytest.approx(per_scrape / 2, rel=0.05)


def test_a_real_node_page_is_watched_for_its_heap_and_handles():
    recorded = (DATA / "series/tfjs-node-scrape.prom").read_text()

    def page(n):
        return re.sub(r"(?m)^(nodejs_active_handles_total) 3", rf"\1 {3 + 2 * n}", recorded)

    judgement = replayed(page, scrapes=30)
    assert names(judgement, "leak") == ["nodejs_active_handles_total"]
    assert {"nodejs_heap_size_used_bytes", "process_open_fds"} < set(names(judgement, "clean"))


def test_a_real_go_page_is_watched_for_its_heap_and_goroutines(tmp_path):
    with running_prometheus(tmp_path) as prometheus:
        recording = gather(Request(f"{prometheus.url}/metrics", duration=0.1), None, print)
    kinds = {series.name: (series.role, series.unit) for series in recording.series}
    assert kinds["go_memstats_heap_inuse_bytes"] == ("memory", "bytes")
    assert kinds["go_goroutines"] == kinds["process_open_fds"] == ("resource", "count")


@pytest.mark.parametrize(
    ("goal", "verdict"),
    [(lambda n: 900 * MIB, "inconclusive"), (lambda n: (900 + n // 5) * MIB, "leak")],
    ids=["never collected", "collected often"],
)
def test_a_go_heap_that_rises_leaks_only_if_it_was_collected(goal, verdict):
    def page(n):
        return (
            f"go_memstats_heap_alloc_bytes {(500 + n) * MIB}\ngo_goroutines 9\n"
            f"go_memstats_next_gc_bytes {goal(n)}\n"
        )

    assert replayed(page, scrapes=30).verdict == verdict


def test_a_jvm_that_fills_its_eden_and_compiles_code_is_clean():
    def page(n):
        return "".join(
            f'jvm_memory_used_bytes{{area="{area}",id="{pool}",}} {mebibytes * MIB:E}\n'
            for area, pool, mebibytes in [
                ("heap", "G1 Eden Space", 10 + 3 * n),
                ("heap", "G1 Old Gen", 80),
                ("nonheap", "CodeHeap 'profiled nmethods'", 10 + n),
            ]
        )

    judgement = replayed(page, scrapes=30)
    assert (judgement.verdict, len(judgement.series)) == ("clean", 1)
    assert sum("not watched" in note for note in judgement.notes) == 2
    assert replayed(page, scrapes=30, metric=["jvm_memory_used_bytes"]).verdict == "leak"


def container(pod, value, life="a", name="app", metric="container_memory_working_set_bytes"):
    cgroup = f"/kubepods/{pod}/{life}" if name else f"/kubepods/{pod}"
    return f'{metric}{{container="{name}",id="{cgroup}",namespace="shop",pod="{pod}"}} {value}\n'


def kubelet(pods, metrics=("container_memory_working_set_bytes",)):
    return "".join(
        container(f"api-{pod}", 100, name=name, metric=metric)
        for metric in metrics
        for pod in range(pods)
        for name in ("app", "POD", "")
    )


@pytest.mark.slow
def test_a_kubelets_containers_are_separate_targets_without_their_parents_and_pauses():
    def page(n):
        root = f'container_memory_working_set_bytes{{container="",id="/",name=""}} {n * MIB}\n'
        leaker = container("db", n * MIB) + container("db", n * MIB, name="")
        return kubelet(80) + root + leaker

    judgement = replayed(page, scrapes=25)
    assert len({finding.series.target for finding in judgement.series}) == 81
    (symptom,) = judgement.symptoms
    assert symptom.target == "namespace=shop,pod=db,container=app"


@pytest.mark.parametrize("first", [0, 5], ids=["from the start", "later"])
def test_a_pods_cgroup_is_watched_if_its_containers_are_missing(first):
    def page(n):
        return kubelet(2) + container("db", (100 + n) * MIB, name="") * (n >= first)

    judgement = replayed(page, scrapes=30)
    assert [found.verdict for found in judgement.series] == ["clean", "clean", "leak"]


def test_a_crowded_page_keeps_its_memory_and_says_what_it_shed():
    page = kubelet(150, ["container_memory_working_set_bytes", "container_threads"])
    judgement = replayed(lambda _: page, scrapes=1)
    assert {finding.series.role for finding in judgement.series} == {"memory"}
    assert "container_threads is not watched, to stay within 200 series" in judgement.notes


def test_a_page_with_too_many_containers_is_refused_until_some_are_picked():
    page = kubelet(201)
    with pytest.raises(BadInputError, match=r"201 series match.*--only"):
        replayed(lambda _: page)
    assert len(replayed(lambda _: page, scrapes=1, only=['{pod=~"api-1."}']).series) == 10
    fewer = replayed(lambda _: page, scrapes=1, ignore=['{pod=~"api-1."}'])
    assert len(fewer.series) == 191


def test_a_sample_that_is_repeated_with_its_time_counts_once():
    judgement = replayed(lambda n: container("api", f"{MIB * (n // 10)} {1700000000000 + n // 10}"))
    assert judgement.series[0].series.times.tolist() == [0, 20, 40, 60, 80, 100]
    assert judgement.verdict == "inconclusive"


def test_a_container_that_comes_late_is_watched_and_one_that_passes_is_left_out():
    def page(n):
        passing = container("job", 50 * MIB) * (10 < n < 14)
        return container("api", 90 * MIB) + passing + container("late", MIB + n * growth) * (n > 20)

    growth = 0
    judgement = replayed(page)
    assert judgement.verdict == "clean"
    assert "too briefly to judge: namespace=shop,pod=job,container=app" in judgement.notes[-1]
    growth = MIB
    assert replayed(page).verdict == "leak"


def test_a_container_that_comes_back_with_a_new_id_has_crashed():
    def page(n):
        return container("db", 90 * MIB) + container("api", 90 * MIB, life="ab"[n >= 25])

    judgement = replayed(page, scrapes=50)
    assert (judgement.diagnosis, len(judgement.series)) == ("crash", 2)
    assert "pod=api" in judgement.symptoms[0].target
    assert replayed(page, scrapes=50, ignore=['{pod="api"}']).verdict == "clean"


def test_the_notes_say_why_a_scrape_failed():
    judgement = replayed(lambda n: None if n == 3 else "go_goroutines 5\n", scrapes=5)
    assert judgement.notes[0].endswith("it answers with status 500")


def test_the_manual_lists_every_foreign_metric_that_is_watched():
    manual = (ROOT / "docs/inputs.md").read_text()
    assert [name for name in WATCHED if f"`{name}`" not in manual] == list(GAUGES[1:])
