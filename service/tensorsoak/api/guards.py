"""The control plane breaks things, so every request passes these checks first."""

import asyncio
import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tensorsoak.api.problems import problem

MAX_BODY_BYTES = 64 * 1024
BODY_TIMEOUT_SECONDS = 10
READ_METHODS = ("GET", "HEAD", "OPTIONS")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guards:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
        elif refusal := self._refuse(scope["method"], Headers(scope=scope)):
            await refusal(scope, receive, send)
        elif scope["method"] in READ_METHODS:
            await self._app(scope, receive, send)
        elif isinstance(body := await _read_body(receive), Response):
            await body(scope, receive, send)
        elif body is not None:
            await self._app(_as_json(scope), replaying(body, receive), send)

    def _refuse(self, method: str, headers: Headers) -> Response | None:
        host, origin = headers.get("host"), headers.get("origin")
        # A web page can point its own name at 127.0.0.1, and then only Host gives it away.
        if not self._token and host is not None and not is_loopback(_host_name(host)):
            return problem(403, "without TENSORSOAK_TOKEN, only a loopback Host is served")
        if method not in READ_METHODS:
            if origin is not None and origin.lower() not in _own_origins(host):
                return problem(403, "writes from another origin are refused")
            if self._token and not _bears(headers, self._token):
                detail = "a write needs the header 'Authorization: Bearer <TENSORSOAK_TOKEN>'"
                return problem(401, detail, {"WWW-Authenticate": "Bearer"})
        length = headers.get("content-length", "")
        return _too_large() if length.isdecimal() and int(length) > MAX_BODY_BYTES else None


def _host_name(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _own_origins(host: str | None) -> tuple[str, ...]:
    return (f"http://{host.lower()}", f"https://{host.lower()}") if host else ()


def _bears(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    matches = hmac.compare_digest(given.strip().encode("latin-1"), token.encode())
    return matches and scheme.lower() == "bearer"


def _too_large() -> Response:
    return problem(413, f"a body may have at most {MAX_BODY_BYTES:,} bytes")


async def _read_body(receive: Receive) -> bytes | Response | None:
    """The body, a refusal, or None if the client has gone. A chunked body states no length."""
    body = b""
    try:
        async with asyncio.timeout(BODY_TIMEOUT_SECONDS):
            while (message := await receive())["type"] == "http.request":
                body += bytes(message.get("body", b""))
                if len(body) > MAX_BODY_BYTES:
                    return _too_large()
                if not message.get("more_body"):
                    return body
    except TimeoutError:
        detail = f"the body did not arrive within {BODY_TIMEOUT_SECONDS} s"
        return problem(408, detail, {"Connection": "close"})
    return None


def _as_json(scope: Scope) -> Scope:
    """Every body here is JSON, whatever `curl -d` calls it. The Origin check stops forged forms."""
    others = [header for header in scope["headers"] if header[0] != b"content-type"]
    return {**scope, "headers": [*others, (b"content-type", b"application/json")]}


def replaying(body: bytes, receive: Receive) -> Receive:
    """Gives the application a body that has been read already."""
    pending: list[Message] = [{"type": "http.request", "body": body}]

    async def replayed() -> Message:
        return pending.pop() if pending else await receive()

    return replayed
