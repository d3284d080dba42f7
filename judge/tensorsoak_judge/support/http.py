"""HTTP requests that end in bounded time and memory."""

import ipaddress
import re
import ssl
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from functools import cache

import httpx
from socksio import SOCKSError

from tensorsoak_judge.support.auth import NO_AUTH, HttpAuth
from tensorsoak_judge.support.errors import BadInputError, FetchError
from tensorsoak_judge.support.redaction import without_credentials
from tensorsoak_judge.support.units import format_duration, format_size

MAX_QUOTED_CHARACTERS = 300


def open_client(url: str, timeout: float, auth: HttpAuth = NO_AUTH) -> httpx.Client:
    """A client that suits this URL, which is checked first."""
    try:
        parsed = httpx.URL(url)
        usable = parsed.scheme in ("http", "https") and parsed.host.encode("idna")
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable or not 0 <= (parsed.port or 0) <= 65535:
        raise BadInputError(f"{without_credentials(url)} is not a valid http or https URL")

    def set_headers(request: httpx.Request) -> None:
        """Runs for each redirect too, to which httpx has copied the headers."""
        if _origin(request.url) == _origin(parsed):
            request.headers.update(auth.headers)
            return
        for name, value in auth.headers:
            if value in request.headers.get(name, ""):
                del request.headers[name]

    is_remote = not _is_loopback(parsed.host)
    uses_tls = is_remote or parsed.scheme == "https" or auth.ca_file
    authorities = _authorities(auth) if uses_tls else _public_authorities()
    try:
        return httpx.Client(
            timeout=timeout,
            follow_redirects=True,
            max_redirects=3,
            verify=authorities,
            trust_env=is_remote,
            # Uncompressed, the size limit holds before any memory is spent.
            headers={"accept-encoding": "identity"},
            event_hooks={"request": [set_headers]},
        )
    except (ValueError, httpx.InvalidURL):
        raise BadInputError(
            "HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or NO_PROXY cannot be used:"
            " a proxy's URL starts with http://, https:// or socks5://"
        ) from None


class Fetcher:
    def __init__(self, url: str, timeout: float, max_bytes: int, auth: HttpAuth = NO_AUTH) -> None:
        self._client = open_client(url, timeout, auth)
        self._url, self._timeout, self._max_bytes, self._auth = url, timeout, max_bytes, auth

    def get(
        self, accept: str, params: Mapping[str, str] | None = None, route: str = ""
    ) -> tuple[int, bytes]:
        """The status and the body. `route` is added to the URL's path. 401 and 403 are errors."""
        url = httpx.URL(self._url)
        url = url.copy_with(path=url.path + route) if route else url
        try:
            status, body = self._in_time(url.copy_merge_params(params) if params else url, accept)
        except (TimeoutError, httpx.TimeoutException):
            raise FetchError(
                f"no complete answer within {format_duration(self._timeout)}"
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL, SOCKSError) as error:
            cause = self._auth.redact(str(error)) or type(error).__name__
            if re.search("self.signed|local issuer", cause):
                cause += "; give the certificate of its authority with --ca-file"
            raise FetchError(cause) from None
        if status in (401, 403):
            raise FetchError(f"{self.describe(status, body)}; {self._advice(body)}")
        return status, body

    def describe(self, status: int, body: bytes) -> str:
        """An answer that is of no use, with what the server said in it."""
        text = self._auth.redact(body[: 1 << 16].decode(errors="replace"))
        said = " ".join(re.sub(r"<[^<>]*>", " ", text).split())[:MAX_QUOTED_CHARACTERS]
        return f"it answers with status {status}" + (f" and says {said!r}" if said else "")

    def close(self) -> None:
        self._client.close()

    def _in_time(self, url: httpx.URL, accept: str) -> tuple[int, bytes]:
        """httpx times each read and not the whole, so the request gets a thread to be left in."""
        answer: Future[tuple[int, bytes]] = Future()

        def ask(client: httpx.Client) -> None:
            try:
                answer.set_result(self._read(client, url, accept))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=ask, args=[self._client], name="fetch", daemon=True).start()
        try:
            return answer.result(self._timeout)
        except TimeoutError:
            self._client.close()  # This ends the thread, at its next read.
            self._client = open_client(self._url, self._timeout, self._auth)
            raise

    def _read(self, client: httpx.Client, url: httpx.URL, accept: str) -> tuple[int, bytes]:
        body = bytearray()
        with client.stream("GET", url, headers={"accept": accept}) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > self._max_bytes:
                    raise FetchError(f"the answer is over {format_size(self._max_bytes)}")
            return response.status_code, bytes(body)

    def _advice(self, body: bytes) -> str:
        if re.search(rb"org.?id|tenant", body, re.IGNORECASE):
            return "name the tenant with --header 'X-Scope-OrgID: TENANT'"
        if self._auth.headers:
            names = ", ".join(dict.fromkeys(name for name, _ in self._auth.headers))
            return f"check the --header that you gave ({names}), or add the one that it wants"
        return (
            "give what it wants with --header, such as 'Authorization: Bearer TOKEN'"
            " or Mimir's 'X-Scope-OrgID: TENANT'"
        )


@cache
def _public_authorities() -> ssl.SSLContext:
    """For a redirect from plain HTTP on loopback. Loading them takes longer than a scrape."""
    return httpx.create_ssl_context(trust_env=False)


def _authorities(auth: HttpAuth) -> ssl.SSLContext:
    """The public authorities, or those of SSL_CERT_FILE, and the user's own."""
    try:
        context = httpx.create_ssl_context()
    except OSError as error:
        raise BadInputError(f"cannot load SSL_CERT_FILE: {error.strerror}") from None
    if auth.ca_file:
        try:
            context.load_verify_locations(auth.ca_file)
        except OSError as error:
            cause = (
                "it is no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            )
            raise BadInputError(f"cannot load --ca-file {auth.ca_file}: {cause}") from None
    return context


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
