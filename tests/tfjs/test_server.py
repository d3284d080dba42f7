"""What the package's port answers. The program's event loop is blocked throughout."""

import json
import socket
import subprocess
import time

import psutil
import pytest

from support.processes import run_cli, wait_for
from support.tfjs_programs import MAX_ID, MIN_ID, running
from support.tools import require
from tensorsoak import __version__

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("tfjs_server")]

BUSY = "for (;;) iteration(1)"


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    with running(tmp_path_factory.mktemp("idle"), "rehearse") as program:
        yield program.server


def assert_problem(answer, status, words):
    assert answer.status_code == status
    assert answer.headers["content-type"] == "application/problem+json"
    assert answer.json()["status"] == status
    assert words in answer.json()["detail"]


def test_the_counts_follow_every_change_even_with_no_call_of_the_binding(tmp_path):
    with running(tmp_path) as program:
        for code, logical, native, next_id in [
            ("0", 0, 0, 0),
            ("void (x = tf.tensor([1, 2]))", 1, 0, 0),
            ("void (y = x.square())", 2, 2, 2),
            ("void (z = y.clone())", 3, 2, 2),
            ("void (halves = tf.unstack(y))", 5, 4, 4),
            ("tf.dispose([x, y, z, halves])", 0, 0, 4),
            ("void tf.scalar(1)", 1, 0, 4),
            ("tf.engine().reset()", 0, 0, 4),
            ("tf.setBackend('tensorflow').then(() => void tf.scalar(1))", 1, 0, 4),
        ]:
            program(code)
            metrics = program.server.metrics()
            assert {name: metrics[name] for name in metrics if name.startswith("tensorsoak")} == {
                "tensorsoak_logical_tensors": logical,
                "tensorsoak_native_tensors": native,
                "tensorsoak_next_id": next_id,
                "tensorsoak_ids_until_wrap": 2**31 - next_id,
                "tensorsoak_handles_allocated_total": next_id,
                f"tensorsoak_info{{legacy,{__version__}}}": 1,
            }, code


def test_the_names_and_types_are_the_simulators(idle, service):
    def types(server):
        return {line for line in server.get("/metrics").text.split("\n") if "# TYPE" in line}

    assert types(idle) < types(service)
    assert set(idle.status()) < set(service.status())


def test_promtool_accepts_the_page(idle):
    subprocess.run(
        [require("promtool"), "check", "metrics"], input=idle.get("/metrics").content, check=True
    )


def test_the_process_metrics_are_those_of_the_system(idle):
    metrics, process = idle.metrics(), psutil.Process(idle.process.pid)
    memory, cpu_seconds = process.memory_info(), sum(process.cpu_times()[:2])
    assert metrics["process_resident_memory_bytes"] == pytest.approx(memory.rss, rel=0.05)
    assert metrics["process_virtual_memory_bytes"] == pytest.approx(memory.vms, rel=0.05)
    assert metrics["process_cpu_seconds_total"] == pytest.approx(cpu_seconds, abs=0.2)
    assert metrics["process_open_fds"] == process.num_fds()
    assert metrics["process_max_fds"] == process.rlimit(psutil.RLIMIT_NOFILE)[0]
    assert metrics["process_start_time_seconds"] == pytest.approx(process.create_time(), abs=5)
    assert idle.metrics()["process_start_time_seconds"] == metrics["process_start_time_seconds"]


def test_a_loop_that_never_yields_is_scraped_in_one_piece(tmp_path):
    with running(tmp_path) as program:
        program.send(BUSY)
        wait_for(lambda: program.server.status()["handles_allocated"])
        pages = [program.server.metrics() for _ in range(300)]
    assert len({page["tensorsoak_next_id"] for page in pages}) > 10
    for page in pages:
        assert page["tensorsoak_next_id"] == page["tensorsoak_handles_allocated_total"]
        assert abs(page["tensorsoak_native_tensors"] - page["tensorsoak_logical_tensors"]) <= 2


def test_a_loop_that_never_yields_is_jumped_and_the_judge_finds_its_leak(tmp_path):
    with running(tmp_path, "rehearse") as program:
        server = program.server
        program.send(BUSY)
        server.status_when(lambda status: status["handles_allocated"] > 20_000)
        rates = [server.status()["rate"]]
        answer = server.post("/v1/counter", json={"seconds_left": 0.5}).json()
        rates.append(server.status()["rate"])
        assert min(rates) / 4 < MAX_ID - answer["new_next_id"] < max(rates)
        server.status_when(lambda status: status["wraps"] == 1)
        done = run_cli(
            "judge",
            f"{server.url}/metrics",
            "--duration",
            "8s",
            "--interval",
            "0.1s",
            "--json",
            cwd=tmp_path,
        )
    assert done.returncode == 1, done.stderr
    assert json.loads(done.stdout)["verdict"] == "leak"


def test_the_rate_is_the_measured_one(tmp_path):
    with running(tmp_path) as program:
        server = program.server
        program.send(BUSY)
        server.status_when(lambda status: status["handles_allocated"] > 20_000)
        first, start = server.status(), time.monotonic()
        wait_for(lambda: time.monotonic() - start > 2.1)
        last, seconds = server.status(), time.monotonic() - start
    rate = (last["handles_allocated"] - first["handles_allocated"]) / seconds
    assert last["rate"] == last["handles_per_second"] == pytest.approx(rate, rel=0.3)
    assert last["seconds_until_wrap"] == pytest.approx(last["ids_until_wrap"] / last["rate"])


@pytest.mark.parametrize(
    ("body", "next_id"),
    [
        ({"next_id": -5}, -5),
        ({"ids_left": 13, "next_id": None}, 2147483635),
        ({"ids_left": 0}, MIN_ID),
        ({"ids_left": 2**32}, MIN_ID),
        ({"next_id": MAX_ID}, MAX_ID),
    ],
)
def test_a_jump_shows_at_once_though_the_program_is_idle(idle, body, next_id):
    old = idle.status()["next_id"]
    answer = idle.post("/v1/counter", content=json.dumps(body))
    assert answer.json() == {"old_next_id": old, "new_next_id": next_id, "warning": None}
    status = idle.status()
    assert (status["next_id"], status["wraps"], status["handles_allocated"]) == (next_id, 0, 0)


def test_a_retried_jump_gets_the_first_answer_and_does_nothing(idle):
    def jump(key, **body):
        return idle.post("/v1/counter", json=body, headers={"Idempotency-Key": key})

    assert_problem(jump("a", next_id="seven"), 422, "next_id")
    first = jump("a", next_id=7, ids_left=None)
    jump("b", next_id=8)
    again = jump("a", ids_left=None, next_id=7)
    assert (again.content, again.headers["idempotent-replayed"]) == (first.content, "true")
    assert_problem(jump("a", next_id=9), 422, "another body")
    assert_problem(jump("k" * 256, next_id=9), 422, "1 to 255")
    assert idle.status()["next_id"] == 8


@pytest.mark.parametrize(("mode", "harmful"), [("rehearse", True), ("rehearse,cure", False)])
def test_a_jump_toward_live_or_leaked_ids_warns_unless_they_are_cured(tmp_path, mode, harmful):
    with running(tmp_path, mode) as program:

        def warns(**body):
            return bool(program.server.post("/v1/counter", json=body).json()["warning"])

        program("globalThis.weight = tf.tidy(() => tf.scalar(2).square()), 0")
        assert (warns(next_id=-5), warns(ids_left=1)) == (harmful, False)
        program("tf.tidy(() => void weight.square().square().square()), 0")
        assert warns(ids_left=100) == harmful
        program("weight.dispose(), 0")
        assert not warns(next_id=-5)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"", 422, "not valid JSON"),
        (b"\xff{", 422, "not valid JSON"),
        (b"null", 422, "exactly one"),
        (b"[1]", 422, "exactly one"),
        (b'{"next_id": 1, "ids_left": 1}', 422, "exactly one"),
        (b'{"next_id": 1, "nextId": null}', 422, "nextId"),
        (b'{"next_id": 2147483648}', 422, "next_id: must be an integer from -2147483648"),
        (b'{"next_id": "5"}', 422, "next_id"),
        (b'{"next_id": true}', 422, "next_id"),
        (b'{"ids_left": 1.5}', 422, "ids_left"),
        (b'{"ids_left": -1}', 422, "ids_left"),
        (b'{"seconds_left": 1e999}', 422, "seconds_left"),
        (b'{"seconds_left": 3}', 409, "no rate has been measured"),
        pytest.param(b" " * 65537, 413, "at most", id="large"),
    ],
)
def test_a_bad_jump_is_refused_and_changes_nothing(idle, body, status, words):
    before = idle.status()
    assert_problem(idle.post("/v1/counter", content=body), status, words)
    assert idle.status() == before


def test_a_body_that_never_arrives_gets_408(idle):
    with socket.create_connection((idle.base_url.host, idle.base_url.port), 30) as connection:
        connection.sendall(
            b"POST /v1/counter HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize(
    "route", ["GET /", "GET /v1/faults", "POST /v1/reset", "PATCH /v1/trainer", "GET /v1/counter"]
)
def test_any_other_route_is_404(idle, route):
    assert_problem(idle.request(*route.split()), 404, route)


@pytest.mark.parametrize("mode", ["", "cure"])
def test_only_a_rehearsal_takes_a_jump(mode, tmp_path):
    with running(tmp_path, mode) as program:
        assert_problem(program.server.post("/v1/counter", json={"next_id": 5}), 404, "rehearse")
        assert program.server.status()["next_id"] == 0


def test_without_a_token_only_a_loopback_host_is_served(idle):
    for host in ("localhost:80", "127.0.0.2", "[::1]:8731"):
        assert idle.get("/metrics", headers={"Host": host}).status_code == 200
    for host in ("example.com", "127.0.0.1.example.com", "a@127.0.0.1"):
        assert_problem(idle.get("/metrics", headers={"Host": host}), 403, "loopback")


def test_a_write_from_another_origin_is_refused(idle):
    def jump(origin):
        return idle.post("/v1/counter", json={"next_id": 5}, headers={"Origin": origin})

    assert_problem(jump("http://example.com"), 403, "origin")
    assert jump(idle.url).status_code == 200


def test_with_a_token_writes_need_it_and_reads_stay_open(tmp_path):
    with running(tmp_path, "rehearse", TENSORSOAK_TOKEN=" s3cret\n") as program:

        def jump(**headers):
            return program.server.post("/v1/counter", json={"next_id": 5}, headers=headers)

        assert_problem(jump(), 401, "Bearer")
        assert_problem(jump(authorization="Bearer s3cre"), 401, "Bearer")
        assert program.server.get("/v1/status", headers={"Host": "trainer"}).json()["next_id"] == 0
        assert jump(authorization="bearer s3cret").status_code == 200
        assert "s3cret" not in program.stderr()
