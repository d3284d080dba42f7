import pytest

from tensorsoak_judge.sources.classify.columns import COUNTER
from tensorsoak_judge.sources.classify.promql import PromQuery

MIB = 1 << 20
LIMIT = 'kube_pod_container_resource_limits{resource="memory"}'
FREE, TOTAL = "node_memory_MemAvailable_bytes", "node_memory_MemTotal_bytes"


@pytest.mark.parametrize(
    ("query", "role", "unit", "scale"),
    [
        ("x_bytes / 1024 / 1024", "memory", "bytes", MIB),
        ("sum by (pod) (x_bytes) / (1024 * 1024)", "memory", "bytes", MIB),
        ("x_bytes / 2^30", "memory", "bytes", 1 << 30),
        ("1e-6 * max_over_time(x_bytes[5m])", "memory", "bytes", 10**6),
        ("quantile_over_time(0.1, x_bytes[5m])", "memory", "bytes", 1),
        ("topk(3, x_bytes > 0)", "memory", "bytes", 1),
        ("sum(x_bytes) or vector(0)", "memory", "bytes", 1),
        ("x_bytes * on (pod) group_left (node) kube_pod_info", "memory", "bytes", 1),
        ("x_bytes - cache_bytes", "memory", "bytes", 1),
        ("sum(container_memory_rss)", "memory", "bytes", 1),
        ("avg(DCGM_FI_DEV_FB_USED)", "memory", "bytes", MIB),
        ("DCGM_FI_DEV_FB_USED * 1024 * 1024", "memory", "bytes", 1),
        ("DCGM_FI_DEV_FB_USED + x_bytes", "memory", "unknown", 1),
        ("x_bytes * 0.9", "memory", "unknown", 1),
        ("x_bytes / 0", "memory", "unknown", 1),
        ("x_bytes / go_goroutines", "memory", "unknown", 1),
        ("x_bytes / container_spec_memory_limit_bytes", "memory", "ratio", 1),
        (f"100 * x_bytes / on (pod) {LIMIT}", "memory", "percent", 1),
        ("process_open_fds / process_max_fds * 100", "resource", "percent", 1),
        (f"{FREE} / 1024^3", "free_memory", "bytes", 1 << 30),
        (f"{FREE} / {TOTAL}", "free_memory", "ratio", 1),
        (f"100 * (1 - {FREE} / {TOTAL})", "memory", "percent", 1),
        (f"100 - {FREE} * 100 / {TOTAL}", "memory", "percent", 1),
        (f"({TOTAL} - {FREE}) / {TOTAL}", "memory", "ratio", 1),
        (f"{TOTAL} - node_memory_MemFree_bytes - node_memory_Cached_bytes", "memory", "bytes", 1),
        (f"{LIMIT} - x_bytes", "free_memory", "bytes", 1),
        ("-x_bytes", "free_memory", "bytes", 1),
        ("sum(go_goroutines)", "resource", "count", 1),
        ("go_goroutines / 1000", "resource", "unknown", 1),
        ("tensorsoak_native_tensors - tensorsoak_logical_tensors", "other", "count", 1),
        ("count(x_bytes)", "other", "count", 1),
        ("count(up)", "other", "count", 1),
        ("min(up)", "up", "unknown", 1),
        ("time() - process_start_time_seconds", "other", "unknown", 1),
        ("rate(sent_bytes_total[5m])", "other", "unknown", 1),
        ("x_bytes > bool 5", "other", "unknown", 1),
        ("ln(x_bytes)", "other", "unknown", 1),
        ("x_bytes or go_goroutines", "other", "unknown", 1),
        ("x_bytes default 0", "other", "unknown", 1),
    ],
)
def test_a_query_gets_the_right_unit_or_none(query, role, unit, scale):
    quantity = PromQuery(query).quantity()
    assert (quantity.role, quantity.unit, quantity.scale) == (role, unit, scale)


@pytest.mark.parametrize(
    ("query", "is_change"),
    [
        ("sum(deriv(x_bytes[1h])) * 3600", True),
        ("x_bytes - x_bytes offset 1h", True),
        ("rate(sent_bytes_total[5m])", False),
        ("x_bytes offset 1h", False),
    ],
)
def test_the_change_of_a_level_is_told_from_a_level(query, is_change):
    assert PromQuery(query).quantity().is_change == is_change


def test_a_sum_of_counters_is_a_counter_and_their_difference_is_not():
    traffic = PromQuery("sum(read_bytes_total + written_bytes_total) / 1024")
    assert traffic.quantity().left_out == COUNTER
    assert not PromQuery("opened_total - closed_total").quantity().left_out


def test_selectors_are_written_out_again_with_their_escapes():
    query = PromQuery(r'rate(x{a=~"\\d+",b!="\""}[5m] offset 1h) / on (a) {"y.z"} @ 5')
    assert query.selectors() == [r'x{a=~"\\d+",b!="\""}', '{__name__="y.z"}']
