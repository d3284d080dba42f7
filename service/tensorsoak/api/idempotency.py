"""A POST with an `Idempotency-Key` is carried out once. A repeat gets the first answer."""

import asyncio
import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Annotated

from fastapi import Header
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tensorsoak.api.commands import check_header
from tensorsoak.api.guards import replaying
from tensorsoak.api.problems import problem
from tensorsoak.training.errors import BadValueError

KEY_HEADER = "Idempotency-Key"
MAX_KEY_CHARACTERS = 255
MAX_KEYS = 4096
KEY_SECONDS = 24 * 3600


async def takes_a_key(
    key: Annotated[
        str | None,
        Header(
            alias=KEY_HEADER,
            description="A repeat with this key gets the first answer, and does nothing:"
            f" 1 to {MAX_KEY_CHARACTERS} printable ASCII characters",
        ),
    ] = None,
) -> None:
    """Only describes the header. `Idempotency` acts on it."""


@dataclass(slots=True)
class _Answer:
    fingerprint: bytes
    time: float
    messages: list[Message] = field(default_factory=list)


class Idempotency:
    """Sits inside the guards, so a request that they refuse neither reads a key nor takes one."""

    def __init__(self, app: ASGIApp, clock: Callable[[], float] = time.monotonic) -> None:
        self._app = app
        self._clock = clock
        self._answers: dict[str, _Answer] = {}  # oldest first
        self._under_way: dict[str, asyncio.Event] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive) if scope.get("method") == "POST" else None
        if request is None or (key := request.headers.get(KEY_HEADER)) is None:
            await self._app(scope, receive, send)
            return
        try:
            check_header(KEY_HEADER, key, MAX_KEY_CHARACTERS)
            messages = await self._answer(key, request)
        except BadValueError as error:
            await problem(422, str(error))(scope, receive, send)
            return
        for message in messages:
            await send(message)

    async def _answer(self, key: str, request: Request) -> list[Message]:
        body = await request.body()
        fingerprint = _fingerprint(request.scope["path"], body)
        while first := self._under_way.get(key):
            await first.wait()
        self._forget_old()
        if not (known := self._answers.get(key)):
            answer = _Answer(fingerprint, self._clock())
            await self._carry_out(key, answer, request.scope, replaying(body, request.receive))
            return answer.messages
        if known.fingerprint != fingerprint:
            raise BadValueError(KEY_HEADER, "this key was used with another route or body")
        start, *rest = known.messages
        return [{**start, "headers": [*start["headers"], (b"idempotent-replayed", b"true")]}, *rest]

    async def _carry_out(self, key: str, answer: _Answer, scope: Scope, receive: Receive) -> None:
        async def record(message: Message) -> None:
            answer.messages.append(message)

        self._under_way[key] = asyncio.Event()
        try:
            await self._app(scope, receive, record)
            # Any other refusal is for the request's form or for load, so the key may be used again.
            if (status := answer.messages[0]["status"]) < 300 or status == HTTPStatus.CONFLICT:
                self._answers[key] = answer
        finally:
            self._under_way.pop(key).set()

    def _forget_old(self) -> None:
        while self._answers:
            key, oldest = next(iter(self._answers.items()))
            if len(self._answers) <= MAX_KEYS and self._clock() - oldest.time < KEY_SECONDS:
                return
            del self._answers[key]


def _fingerprint(path: str, body: bytes) -> bytes:
    """The same for JSON that differs only in spacing or in the order of keys."""
    with suppress(ValueError, RecursionError):
        body = json.dumps(json.loads(body), sort_keys=True).encode()
    return hashlib.sha256(repr((path, body)).encode()).digest()
