import pytest

from support.processes import serving

RESUME = {"paused": False}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://elsewhere.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "elsewhere.example"}, 403),
        ({"host": "127.0.0.1.elsewhere.example"}, 403),
        ({"host": "localhost:9", "origin": "http://localhost:9"}, 200),
        ({"host": "[::1]:9"}, 200),
    ],
)
def test_a_write_must_come_from_the_services_own_origin_and_host(service, headers, status):
    assert service.patch("/v1/trainer", json=RESUME, headers=headers).status_code == status


def test_a_read_needs_its_own_host_but_any_origin(service):
    assert service.get("/metrics", headers={"host": "elsewhere.example"}).status_code == 403
    assert service.get("/metrics", headers={"origin": "http://elsewhere.example"}).is_success


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("size", "status"), [(65536, 200), (65537, 413)])
def test_a_body_is_limited_to_64_kib(service, chunked, size, status):
    body = b"{}".ljust(size)
    content = iter([body[:40_000], body[40_000:]]) if chunked else body
    assert service.patch("/v1/trainer", content=content).status_code == status


def test_with_a_token_writes_need_it_and_reads_do_not():
    with serving(env={"TENSORSOAK_TOKEN": "sesame"}) as service:

        def write(**headers):
            return service.patch("/v1/trainer", json=RESUME, headers=headers).status_code

        assert write() == write(authorization="Bearer sesam") == 401
        assert write(authorization="Basic sesame") == write(authorization=b"Bearer \xff") == 401
        assert write(authorization="Bearer sesame", host="soak.example") == 200
        assert write(authorization="Bearer sesame", origin="http://elsewhere.example") == 403
        assert service.get("/metrics").is_success
