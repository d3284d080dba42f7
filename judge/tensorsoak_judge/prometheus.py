"""The client of Prometheus's HTTP API."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from tensorsoak_judge.errors import FetchError
from tensorsoak_judge.fetch import Fetcher
from tensorsoak_judge.urls import without_credentials

MAX_ANSWER_BYTES = 128 << 20


class Answer(BaseModel):
    status: str
    data: dict[str, Any] = {}
    error: str = ""


class Prometheus:
    def __init__(self, url: str, timeout: float) -> None:
        base, mark, parameters = url.partition("?")
        base = re.sub(r"(?<!/)(/api/v1(/query(_range)?)?|/graph|/query)?/*$", "", base, count=1)
        self.shown_url = without_credentials(base)
        self._fetcher = Fetcher(f"{base}/api/v1/{mark}{parameters}", timeout, MAX_ANSWER_BYTES)

    def ask(self, route: str, parameters: Mapping[str, str] | None = None) -> Answer:
        status, body = self._fetcher.get("application/json", parameters, route)
        try:
            answer = Answer.model_validate_json(body)
        except ValidationError:
            hint = (
                "give user:password@ in the URL" if status == 401 else "is it a Prometheus server?"
            )
            raise FetchError(f"it gives no result (status {status}): {hint}") from None
        if answer.status != "success":
            raise FetchError(
                f"Prometheus refuses {(parameters or {}).get('query', route)}: {answer.error[:500]}"
            )
        return answer

    def close(self) -> None:
        self._fetcher.close()
