from tensorsoak_judge.sources.classify.known_metrics import skipped_among
from tensorsoak_judge.sources.dispatch import gather
from tensorsoak_judge.sources.request import Request


def test_a_known_metric_means_the_same_in_a_file(tmp_path):
    (tmp_path / "export.csv").write_text(
        "time,DCGM_FI_DEV_FB_USED,node_memory_MemAvailable_bytes,nodejs_active_handles_total\n"
        "0,2,9,3\n60,3,8,4\n120,4,7,5\n"
    )
    recording = gather(Request(str(tmp_path / "export.csv")), None, print)
    assert [(s.role, s.unit, s.values[0]) for s in recording.series] == [
        ("memory", "bytes", 2 << 20),
        ("free_memory", "bytes", 9),
        ("resource", "count", 3),
    ]


def test_only_the_pause_image_itself_makes_a_pause_container():
    name = 'container_memory_working_set_bytes{{container="a",image="{}"}}'.format
    pauses = [name("registry.k8s.io/pause:3.9"), name("k8s.gcr.io/pause-amd64:3.1")]
    assert [*skipped_among([*pauses, name("shop/pause-service:1")])] == pauses
