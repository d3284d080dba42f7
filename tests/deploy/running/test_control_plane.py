"""The manifests on a real control plane, with no kubelet. `make test-kubernetes` runs these."""

import json
from contextlib import contextmanager

import pytest
import yaml

from support.cluster import NODES, POD_IP, PORT_ANNOTATION, Cluster, add_nodes
from support.control_plane import running_control_plane
from support.processes import ROOT, wait_for
from support.prometheus import running_prometheus

pytestmark = pytest.mark.timeout(600)

MANIFESTS = {path.stem: path.read_text() for path in (ROOT / "deploy/kubernetes").iterdir()}
SOAK, ROUNDS, ROUNDS_TRAINER = "tensorsoak-soak", "tensorsoak-rounds", "tensorsoak-rounds-trainer"


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with running_control_plane(tmp_path_factory.mktemp("plane")) as plane:
        add_nodes(plane)
        yield plane


@pytest.fixture
def cluster(plane, tmp_path_factory):
    cluster = Cluster(plane, tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


def with_arguments(manifest, *arguments):
    """A shorter Job, for a test that needs its end."""
    objects = list(yaml.safe_load_all(MANIFESTS[manifest]))
    (job,) = (each["spec"] for each in objects if each["kind"] == "Job")
    job["template"]["spec"]["containers"][0]["args"] = list(arguments)
    if "completions" in job:
        job["completions"] = len(arguments)
    return yaml.safe_dump_all(objects)


def index(pod):
    return int(pod["metadata"]["labels"]["batch.kubernetes.io/job-completion-index"])


def folder_of(cluster, job):
    return cluster.claim(job) / cluster.job(job)["metadata"]["uid"]


def ending(cluster, job):
    def condition():
        kinds = {each["type"] for each in cluster.job(job)["status"].get("conditions", [])}
        return kinds & {"Complete", "Failed"}

    (kind,) = wait_for(condition, interval=0.2)
    return kind


def result_in(folder):
    path = folder / "result.json"
    return json.loads(path.read_text()) if path.exists() else {}


def wait_for_samples(folder, rows=5):
    samples = folder / "samples.csv"
    wait_for(lambda: samples.exists() and samples.read_text().count("\n") > rows, timeout=120)


def start_one(cluster, component):
    (pod,) = cluster.waiting(component)
    return cluster.start(pod)


@contextmanager
def discovering_prometheus(cluster):
    """With the shipped scrape jobs. A last rule sends each scrape to the pod's local port."""
    config = yaml.safe_load((ROOT / "deploy/prometheus/kubernetes.yml").read_text())
    for job in config["scrape_configs"]:
        job["kubernetes_sd_configs"][0] |= {
            "kubeconfig_file": str(cluster.plane.kubeconfig),
            "namespaces": {"names": [cluster.namespace]},
        }
        port = f"__meta_kubernetes_pod_annotation_{PORT_ANNOTATION}"
        job["relabel_configs"] += [
            {"source_labels": ["__address__"], "regex": f"{POD_IP}:8731", "action": "keep"},
            {"source_labels": [port], "target_label": "__address__", "replacement": "127.0.0.1:$1"},
        ]
    with running_prometheus(cluster.folder, **config) as prometheus:
        yield prometheus


def test_every_manifest_is_admitted_as_restricted_and_a_plain_pod_is_not(cluster):
    for manifest in MANIFESTS.values():
        cluster.apply(manifest)
    for component in ("trainer", "rounds-trainer", "runner", "soak"):
        assert cluster.waiting(component)
    plain = {"metadata": {"name": "plain"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    refusal = cluster.plane.post(f"{cluster.core}/pods", json=plain)
    assert refusal.status_code == 403
    assert 'violates PodSecurity "restricted' in refusal.json()["message"]


def test_the_job_fans_out_on_the_one_node_that_can_mount_its_claim(cluster):
    cluster.apply(MANIFESTS["soak"])
    for first in (0, 4, 8):
        pods = cluster.waiting("soak", 4)
        assert sorted(map(index, pods)) == list(range(first, first + 4))
        assert len({pod["spec"]["nodeName"] for pod in pods}) == 1 < len(NODES)
        for pod in pods:
            cluster.end(pod, 0)
    assert ending(cluster, SOAK) == "Complete"


def test_a_result_fails_its_index_at_once_and_a_failure_of_the_tool_is_tried_again(cluster):
    cluster.apply(with_arguments("soak", "healthy", "rollover", "collision", "stall"))
    for pod in cluster.waiting("soak", 4):
        cluster.end(pod, [1, 3, 2, 137][index(pod)])
    again = cluster.waiting("soak", 2)
    assert sorted(map(index, again)) == [2, 3]
    for pod in again:
        cluster.end(pod, 0)
    assert ending(cluster, SOAK) == "Failed"
    status = cluster.job(SOAK)["status"]
    assert (status["failedIndexes"], status["completedIndexes"]) == ("0,1", "2,3")


@pytest.mark.parametrize("stop", ["evict", "delete"])
def test_a_stopped_index_is_run_again_from_its_claim_and_completes(cluster, stop):
    cluster.apply(MANIFESTS["soak"])
    (pod,) = (pod for pod in cluster.waiting("soak", 4) if index(pod) == 1)
    out = folder_of(cluster, SOAK) / "rollover"
    first = cluster.start(pod)
    wait_for_samples(out)
    assert getattr(first, stop)() == 143
    samples = (out / "samples.csv").read_bytes()

    (again,) = (pod for pod in cluster.waiting("soak", 4) if index(pod) == 1)
    assert cluster.start(again).finish() == 0
    assert (result_in(out)["outcome"], result_in(out)["interrupted"]) == ("passed", False)
    assert (out / "interrupted/1/samples.csv").read_bytes() == samples
    assert wait_for(lambda: cluster.job(SOAK)["status"].get("completedIndexes")) == "1"
    assert not cluster.job(SOAK)["status"].get("failed")


def test_a_trainer_that_starts_late_is_waited_for_and_a_new_job_is_a_new_soak(cluster):
    cluster.apply(with_arguments("rounds", "collision", "--repeat-for=1s"))
    runner = start_one(cluster, "runner")
    wait_for(lambda: "waiting for" in runner.log.read_text())
    start_one(cluster, "rounds-trainer")
    assert (runner.finish(), ending(cluster, ROUNDS)) == (0, "Complete")
    earlier = folder_of(cluster, ROUNDS)
    kept = result_in(earlier)

    cluster.kubectl("delete", "job", ROUNDS)
    wrong = cluster.folder / "wrong.toml"
    wrong.write_text('duration = "10s"\n[expect.default]\nverdict = "leak"\n')
    cluster.apply(with_arguments("rounds", str(wrong), "--repeat-for=1s"))
    assert (start_one(cluster, "runner").finish(), ending(cluster, ROUNDS)) == (1, "Failed")
    assert result_in(folder_of(cluster, ROUNDS))["outcome"] == "failed"
    assert result_in(earlier) == kept
    assert kept["outcome"] == "passed"


def test_an_evicted_runner_is_replaced_keeps_its_rounds_and_is_scraped_again(cluster):
    cluster.apply(MANIFESTS["rounds"])
    cluster.apply(MANIFESTS["trainer"])
    other, trainer = start_one(cluster, "trainer"), start_one(cluster, "rounds-trainer")
    first, out = start_one(cluster, "runner"), folder_of(cluster, ROUNDS)

    def has_failed():
        return trainer.passes("startupProbe") and trainer.get("/readyz").status_code == 503

    wait_for(has_failed, timeout=180)
    assert trainer.passes("livenessProbe")
    assert trainer.passes("readinessProbe")
    assert cluster.endpoints(ROUNDS_TRAINER) == [trainer.name]
    assert cluster.endpoints("tensorsoak") == [other.name]

    wait_for_samples(out / "rounds/000003-rollover-legacy")
    finished = {path: path.read_bytes() for path in out.glob("rounds/*/result.json")}
    assert len(finished) == 2
    assert first.evict() == 143

    second = start_one(cluster, "runner")
    with discovering_prometheus(cluster) as prometheus:
        passed = f'sum(tensorsoak_rounds_total{{pod="{second.name}", outcome="passed"}}) >= 3'
        wait_for(lambda: prometheus.query(passed), timeout=180, interval=0.5)
        targets = [series["metric"] for series in prometheus.query("up == 1")]
    assert {each["pod"]: (each["job"], each.get("rehearsal")) for each in targets} == {
        other.name: ("tensorsoak", None),
        trainer.name: ("tensorsoak", "true"),
        second.name: ("tensorsoak-runner", None),
    }
    assert {path: path.read_bytes() for path in finished} == finished
    summary = result_in(out)
    assert summary["outcomes"]["passed"] == summary["rounds"] >= 3
    assert not cluster.job(ROUNDS)["status"].get("failed")
