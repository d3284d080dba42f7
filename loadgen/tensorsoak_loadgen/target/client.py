"""The control plane of the service under test. No other module knows its routes."""

import secrets
from typing import Any
from urllib.parse import quote

import httpx

from tensorsoak_judge.support import BadInputError, FetchError, open_client, without_credentials

TIMEOUT_SECONDS = 10
READ_ROUTES = ("/v1/status", "/metrics", "/v1/events", "/v1/faults", "/healthz")
EXPIRY = "expires_in_seconds"

Json = dict[str, Any]


class Target:
    def __init__(self, url: str, token: str | None, sender: str = "tensorsoak") -> None:
        """The service's events name `sender` as the client of each command."""
        self.url, self.sender = url.rstrip("/"), sender
        self.metrics_url = f"{self.url}/metrics"
        self.shown_url = without_credentials(self.url)
        self._client = open_client(self.url, TIMEOUT_SECONDS)
        self._headers = {b"tensorsoak-client": sender.encode()}
        self._headers |= {b"authorization": f"Bearer {token}".encode()} if token else {}
        self.commands_sent = 0
        self.was_replayed = False
        """Whether the last answer was to a command that the service had already carried out."""

    def status(self) -> Json:
        return self._call("GET", "/v1/status")

    def census(self) -> Json:
        return self._call("GET", "/v1/handles")

    def events(self, after: int = 0) -> list[Json]:
        events = self._call("GET", f"/v1/events?after={after}")["events"]
        return [event for event in events if event["sequence"] > after]  # 0.1.0 ignores `after`

    def times_fired(self) -> dict[str, int]:
        """How often each of the service's faults has fired since the last reset."""
        return {each["name"]: each["fired"] for each in self._call("GET", "/v1/faults")["faults"]}

    def reset(self, settings: Json) -> Json:
        return self._call("POST", "/v1/reset", settings, secrets.token_hex(16))

    def patch(self, changes: Json) -> None:
        self._call("PATCH", "/v1/trainer", changes)

    def jump(self, goal: Json, key: str) -> Json:
        """A jump that is sent again with the same `key` is made only once."""
        return self._call("POST", "/v1/counter", goal, key)

    def fast_forward(self, ids: int, key: str) -> None:
        self._call("POST", "/v1/counter/fast-forward", {"ids": ids}, key)

    def arm(self, fault: str, parameters: Json, expires_in: float | None = None) -> Json:
        expiry = {EXPIRY: expires_in} if expires_in else {}
        return self._call("PUT", _fault_path(fault), parameters | expiry)

    def disarm(self, fault: str) -> None:
        self._call("DELETE", _fault_path(fault))

    def close(self) -> None:
        self._client.close()

    def _call(self, method: str, path: str, body: Json | None = None, key: str = "") -> Json:
        headers = {}
        if method != "GET":
            headers = self._headers | ({b"idempotency-key": key.encode()} if key else {})
            self.commands_sent += 1
        try:
            response = self._client.request(method, self.url + path, json=body, headers=headers)
            answer = response.json()
        except httpx.HTTPError as error:
            raise FetchError(without_credentials(str(error)) or "no answer") from None
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise FetchError(f"{path} answers {response.status_code}, and not as tensorsoak")
        if response.is_success:
            self.was_replayed = "idempotent-replayed" in response.headers
            return answer
        detail = f"{method} {path}: {answer.get('detail', response.status_code)}"
        if response.status_code == 401:
            raise BadInputError(f"{self.shown_url} needs its token: set TENSORSOAK_TOKEN to it")
        if response.status_code in (403, 404, 422):
            raise BadInputError(f"{self.shown_url} refuses {detail}")
        raise FetchError(detail)


def _fault_path(name: str) -> str:
    return f"/v1/faults/{quote(name, safe='').replace('.', '%2E')}"
