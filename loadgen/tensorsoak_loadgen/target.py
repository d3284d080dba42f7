"""The control plane of the service under test."""

from typing import Any

import httpx

from tensorsoak_judge.errors import BadInputError, FetchError
from tensorsoak_judge.fetch import open_client
from tensorsoak_judge.urls import without_credentials

TIMEOUT_SECONDS = 10

Json = dict[str, Any]


class Target:
    def __init__(self, url: str, token: str | None) -> None:
        self.url = url.rstrip("/")
        self.shown_url = without_credentials(self.url)
        self._client = open_client(self.url, TIMEOUT_SECONDS)
        self._headers = {b"authorization": f"Bearer {token}".encode()} if token else {}

    def status(self) -> Json:
        return self.call("GET", "/v1/status")

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        try:
            response = self._client.request(
                method, self.url + path, json=body, headers={} if method == "GET" else self._headers
            )
            answer = response.json()
        except httpx.HTTPError as error:
            raise FetchError(without_credentials(str(error)) or "no answer") from None
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise FetchError(f"{path} answers {response.status_code}, and not as tensorsoak")
        if response.is_success:
            return answer
        detail = f"{method} {path}: {answer.get('detail', response.status_code)}"
        if response.status_code == 401:
            raise BadInputError(f"{self.shown_url} needs its token: set TENSORSOAK_TOKEN to it")
        if response.status_code in (403, 404, 422):
            raise BadInputError(f"{self.shown_url} refuses {detail}")
        raise FetchError(detail)

    def close(self) -> None:
        self._client.close()
