"""A POST that is sent twice."""

import asyncio
import uuid

import httpx
import pytest
from starlette.responses import JSONResponse

from tensorsoak.api.guards import Guards
from tensorsoak.api.idempotency import KEY_SECONDS, Idempotency


@pytest.fixture
def key():
    return {"Idempotency-Key": uuid.uuid4().hex}


def test_a_retried_jump_gets_the_first_answer_and_does_nothing(service, key):
    first = service.post("/v1/counter", content='{"ids_left":13}', headers=key)
    service.status_when(lambda status: status["wraps"])
    again = service.post("/v1/counter", content='{ "ids_left": 13 }', headers=key)
    assert (again.status_code, again.content) == (200, first.content)
    assert [each.headers.get("idempotent-replayed") for each in (first, again)] == [None, "true"]
    status = service.after_steps(50)
    assert (status["state"], status["wraps"]) == ("running", 1)


def test_a_key_outlives_a_reset(service, key):
    service.post("/v1/reset", headers=key)
    events = service.events()
    assert service.post("/v1/reset", headers=key).is_success
    assert service.events() == events


@pytest.mark.parametrize(
    ("path", "body"), [("/v1/counter", {"next_id": 2 * 10**6}), ("/v1/reset", {"next_id": 10**6})]
)
def test_a_key_is_refused_for_another_request(service, key, path, body):
    service.post("/v1/counter", json={"next_id": 10**6}, headers=key)
    answer = service.post(path, json=body, headers=key)
    assert (answer.status_code, "another route or body" in answer.json()["detail"]) == (422, True)


@pytest.mark.parametrize("text", ["", "k" * 256])
def test_a_bad_key_is_refused(service, text):
    answer = service.post("/v1/reset", headers={"Idempotency-Key": text})
    assert answer.json()["detail"].startswith("Idempotency-Key: must be 1 to 255")


class Counting:
    """An application that answers with these statuses in turn, then 200, and counts its calls."""

    def __init__(self, *statuses):
        self.statuses, self.calls, self.now = list(statuses), 0, 0.0
        self.guarded = Guards(Idempotency(self, lambda: self.now), token="secret")

    async def __call__(self, scope, receive, send):
        call = self.calls = self.calls + 1
        status = self.statuses.pop(0) if self.statuses else 200
        await asyncio.sleep(0)  # lets another request in
        if status is None:
            raise RuntimeError("a bug")
        await JSONResponse(call, status)(scope, receive, send)

    def post(self, *keys, token="secret"):
        """Sends one request a key, all at once."""

        async def send_all():
            transport = httpx.ASGITransport(self.guarded, raise_app_exceptions=False)
            async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
                http.headers["Authorization"] = f"Bearer {token}"
                posts = (http.post("/", headers={"Idempotency-Key": key}) for key in keys)
                return await asyncio.gather(*posts)

        return [
            each.json() if each.is_success else each.status_code for each in asyncio.run(send_all())
        ]


def test_requests_that_arrive_together_do_the_work_once():
    assert Counting().post("a", "a", "a") == [1, 1, 1]


@pytest.mark.parametrize("status", [422, 429, 503, None])
def test_a_refusal_or_a_crash_leaves_the_key_for_the_next_try(status):
    assert Counting(status).post("a", "a", "a") == [status or 500, 2, 2]


def test_a_conflict_is_remembered_so_that_a_late_retry_cannot_act():
    assert Counting(409).post("a", "a") == [409, 409]


def test_a_request_without_the_token_neither_takes_a_key_nor_reads_it():
    app = Counting()
    assert app.post("a", token="wrong") + app.post("a") + app.post("a", token="no") == [401, 1, 401]


def test_keys_are_forgotten_after_a_day():
    app = Counting()
    app.post("a")
    app.now = KEY_SECONDS - 1
    assert app.post("a") == [1]
    app.now = KEY_SECONDS
    assert app.post("a") == [2]


def test_only_the_latest_keys_are_kept(monkeypatch):
    monkeypatch.setattr("tensorsoak.api.idempotency.MAX_KEYS", 3)
    app = Counting()
    assert [app.post(key)[0] for key in "abcadba"] == [1, 2, 3, 1, 4, 2, 5]
