"""The client of Prometheus's HTTP API."""

import re
from collections.abc import Mapping

from pydantic import ValidationError

from tensorsoak_judge.sources.prometheus.response import ApiResponse
from tensorsoak_judge.support.auth import NO_AUTH, HttpAuth
from tensorsoak_judge.support.errors import FetchError
from tensorsoak_judge.support.http import Fetcher
from tensorsoak_judge.support.redaction import without_credentials

MAX_ANSWER_BYTES = 128 << 20


class Prometheus:
    def __init__(self, url: str, timeout: float, auth: HttpAuth = NO_AUTH) -> None:
        base, mark, parameters = url.partition("?")
        base = re.sub(r"(?<!/)(/api/v1(/query(_range)?)?|/graph|/query)?/*$", "", base, count=1)
        self.shown_url = without_credentials(base)
        self._auth = auth
        endpoint = f"{base}/api/v1/{mark}{parameters}"
        self._fetcher = Fetcher(endpoint, timeout, MAX_ANSWER_BYTES, auth)

    def ask(self, route: str, parameters: Mapping[str, str] | None = None) -> ApiResponse:
        status, body = self._fetcher.get("application/json", parameters, route)
        try:
            answer = ApiResponse.model_validate_json(body)
        except ValidationError:
            said = self._fetcher.describe(status, body)
            raise FetchError(f"{said}: is it a Prometheus server?") from None
        if answer.status != "success":
            asked = (parameters or {}).get("query", route)
            raise FetchError(f"Prometheus refuses {asked}: {self._auth.redact(answer.error)[:500]}")
        answer.warnings = [self._auth.redact(text) for text in answer.warnings]
        answer.infos = [self._auth.redact(text) for text in answer.infos]
        return answer

    def close(self) -> None:
        self._fetcher.close()
