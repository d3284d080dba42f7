import re

import pytest


@pytest.fixture
def paused(service):
    service.patch("/v1/trainer", json={"paused": True})
    return service


def assert_problem(response, status, text):
    assert response.status_code == response.json()["status"] == status
    assert response.headers["content-type"] == "application/problem+json"
    assert text in response.json()["detail"]


@pytest.mark.parametrize(
    ("body", "next_id", "until_wrap"),
    [
        ({"ids_left": 13}, 2147483635, 13),
        ({"seconds_left": 3}, 2**31 - 60_000, 60_000),
        ({"next_id": -(2**31)}, -(2**31), 2**32),
        ({"ids_left": 0}, -(2**31), 2**32),
    ],
)
def test_a_jump_moves_the_counter_and_nothing_else(paused, body, next_id, until_wrap):
    before = paused.status()
    answer = paused.post("/v1/counter", json=body).json()
    assert answer == {"old_next_id": before["next_id"], "new_next_id": next_id, "warning": None}
    moved = {"next_id": next_id, "ids_until_wrap": until_wrap}
    assert paused.status() == before | moved | {"seconds_until_wrap": until_wrap / 20_000}


def test_wide_counts_to_int32_max_and_passes_it(service):
    service.post("/v1/reset", json={"policy": "wide"})
    assert service.post("/v1/counter", json={"ids_left": 13}).json()["new_next_id"] == 2147483635
    status = service.after_steps(100)
    assert status["next_id"] > 2**31
    assert status["ids_until_wrap"] == 2**63 - status["next_id"]


def test_a_reset_can_narrow_the_ids_and_lower_the_limit_for_one_run(service):
    asked = {"id_bits": 10, "memory_limit_bytes": 2**20}
    assert service.post("/v1/reset", json=asked).json().items() >= asked.items()
    assert service.status_when(lambda status: status["failure"])["wraps"] == 1
    after = service.post("/v1/reset").json()
    assert (after["id_bits"], after["memory_limit_bytes"], after["wraps"]) == (32, 256 << 20, 0)


def test_pool_has_no_counter(service):
    assert service.post("/v1/reset", json={"policy": "pool"}).json()["ids_until_wrap"] is None
    assert "tensorsoak_ids_until_wrap" not in service.metrics()
    assert_problem(service.post("/v1/counter", json={"ids_left": 1}), 409, "no counter")


@pytest.mark.parametrize(
    ("request_line", "body", "status", "text"),
    [
        ("POST /v1/counter", "{}", 422, "exactly one"),
        ("POST /v1/counter", '{"next_id": 1, "ids_left": 1}', 422, "exactly one"),
        ("POST /v1/counter", '{"next_id": 2147483648}', 422, "next_id: must be an ID from"),
        ("POST /v1/counter", '{"next_id": true}', 422, "next_id"),
        ("POST /v1/counter", '{"seconds_left": NaN}', 422, "seconds_left"),
        ("POST /v1/counter", '{"seconds_left": 1e999}', 422, "seconds_left"),
        ("POST /v1/counter", '{"seconds_left": 1e9}', 422, "seconds_left"),
        ("POST /v1/counter", '{"second_left": 1}', 422, "it takes next_id"),
        ("POST /v1/counter", '{"\\ud800": 1}', 422, "unknown key"),
        ("POST /v1/counter", "{", 422, "not valid JSON"),
        ("POST /v1/counter", b"\xff\x00\xfe", 422, "not valid JSON"),
        ("POST /v1/counter", "[" * 50_000, 422, "not valid JSON"),
        (
            "PATCH /v1/trainer",
            '{"rate": 0}',
            422,
            'rate: must be a number from 1 to 1000000000, or "max"',
        ),
        ("PATCH /v1/trainer", '{"policy": "nope"}', 422, "'legacy'"),
        ("PATCH /v1/trainer", '{"rate": 5, "paused": false, "policy": "pool"}', 409, "Reset"),
        ("POST /v1/reset", '{"seed": 3, "start_id": 2147483648}', 422, "start_id"),
        ("POST /v1/reset", '{"policy": "pool", "start_id": 5}', 409, "no counter"),
        ("POST /v1/reset", '{"memory_limit_bytes": 268435457}', 422, "at most --memory-limit"),
        ("POST /v1/nothing", "", 404, "/v1/nothing"),
        ("DELETE /v1/status", "", 405, "/v1/status"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_refusal_names_its_cause_and_changes_nothing(paused, request_line, body, status, text):
    before = paused.status()
    assert_problem(paused.request(*request_line.split(), content=body), status, text)
    assert paused.status() == before


def test_a_pause_stops_the_steps_until_it_is_lifted(paused):
    step = paused.status()["step"]
    assert {paused.status()["step"] for _ in range(30)} == {step}
    assert paused.metrics()["tensorsoak_state{paused}"] == 1
    paused.patch("/v1/trainer", json={"paused": False})
    assert paused.after_steps(10)["state"] == "running"


def test_metrics_agree_with_the_status_and_list_every_label(paused):
    status, metrics = paused.status(), paused.metrics()
    for count in ("logical", "native", "live"):
        assert metrics[f"tensorsoak_{count}_tensors"] == status[count]
    assert metrics["tensorsoak_handles_allocated_total"] == status["handles_allocated"]
    assert metrics["tensorsoak_step_duration_seconds_count"] == metrics["tensorsoak_steps_total"]
    assert metrics["tensorsoak_errors_total{internal}"] == metrics["tensorsoak_state{failed}"] == 0


def test_the_docs_page_loads_only_from_the_service(service):
    page = service.get("/docs").text
    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert "://" not in page
    assert {service.get(link).status_code for link in links} == {200}
