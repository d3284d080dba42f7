"""HTTP requests that end in bounded time and memory."""

import ipaddress
import time
from collections.abc import Mapping

import httpx

from tensorsoak_judge.errors import BadInputError, FetchError
from tensorsoak_judge.units import format_duration, format_size
from tensorsoak_judge.urls import without_credentials


def open_client(url: str, timeout: float) -> httpx.Client:
    """A client that suits this URL, which is checked first."""
    try:
        parsed = httpx.URL(url)
        usable = parsed.scheme in ("http", "https") and parsed.host.encode("idna")
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable or not 0 <= (parsed.port or 0) <= 65535:
        raise BadInputError(f"{without_credentials(url)} is not a valid http or https URL")
    return httpx.Client(
        timeout=timeout,
        follow_redirects=True,
        max_redirects=3,
        trust_env=not _is_loopback(parsed.host),
        # Uncompressed, the size limit holds before any memory is spent.
        headers={"accept-encoding": "identity"},
    )


class Fetcher:
    def __init__(self, url: str, timeout: float, max_bytes: int) -> None:
        self._client = open_client(url, timeout)
        self.url = httpx.URL(url)
        self._timeout, self._max_bytes = timeout, max_bytes

    def get(
        self, accept: str, params: Mapping[str, str] | None = None, route: str = ""
    ) -> tuple[int, bytes]:
        """The status and the body. `route` is added to the URL's path."""
        url = self.url.copy_with(path=self.url.path + route) if route else self.url
        url = url.copy_merge_params(params) if params else url
        deadline = time.monotonic() + self._timeout
        too_slow = f"no complete answer within {format_duration(self._timeout)}"
        body = bytearray()
        try:
            with self._client.stream("GET", url, headers={"accept": accept}) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > self._max_bytes:
                        raise FetchError(f"the answer is over {format_size(self._max_bytes)}")
                    if time.monotonic() > deadline:
                        raise FetchError(too_slow)
                return response.status_code, bytes(body)
        except httpx.TimeoutException:
            raise FetchError(too_slow) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise FetchError(without_credentials(str(error)) or type(error).__name__) from None

    def close(self) -> None:
        self._client.close()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
