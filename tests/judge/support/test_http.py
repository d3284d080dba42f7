import json
import socket
import ssl
import subprocess
import threading
import time
from contextlib import closing

import pytest

from support.processes import run_cli
from support.prometheus import free_port
from support.servers import answering
from support.tools import require
from tensorsoak_judge.support.auth import HttpAuth
from tensorsoak_judge.support.errors import BadInputError, FetchError
from tensorsoak_judge.support.http import Fetcher
from tensorsoak_judge.support.redaction import redact_command

TOKEN = "s3cr3t-t0ken"
BEARER = f"Authorization: Bearer {TOKEN}"


def get(url, *headers, ca_file=None, timeout=5):
    with closing(Fetcher(url, timeout, 1000, HttpAuth.from_flags(headers, ca_file))) as fetcher:
        return fetcher.get("*/*")


def test_headers_follow_a_redirect_only_within_their_origin():
    def echo(request):
        return 200, f"{request.headers['X-Key']} {request.headers['Authorization']}"

    with answering(echo) as elsewhere:
        places = {"/near": "/echo", "/far": elsewhere}

        def redirect(request):
            place = places.get(request.path)
            return (302, "", ("Location", place)) if place else echo(request)

        with answering(redirect) as url:
            assert get(f"{url}/near", "X-Key: k", BEARER)[1].decode() == f"k Bearer {TOKEN}"
            assert get(f"{url}/far", "X-Key: k", BEARER)[1] == b"None None"


@pytest.mark.parametrize(
    ("status", "body", "headers", "message"),
    [
        (401, "no org id\n", [], "401 and says 'no org id'.*--header 'X-Scope-OrgID"),
        (403, "<h1>Forbidden</h1>", [], "403 and says 'Forbidden'.*--header.*Authorization"),
        (401, f"{TOKEN} has expired", [BEARER], r"'REDACTED has expired'.*\(Authorization\)"),
        (401, "1 is not 11", ["X-Id: 1"], "401 and says 'REDACTED is not 11'"),
    ],
)
def test_a_refusal_shows_what_the_server_said_and_what_to_give(status, body, headers, message):
    with answering(lambda _: (status, body)) as url, pytest.raises(FetchError, match=message):
        get(url, *headers)


@pytest.mark.parametrize(
    "header", [TOKEN, f"Bearer {TOKEN}: x", f"A: {TOKEN}\nB: c", f"A: {TOKEN}é", "A:"]
)
def test_a_malformed_header_is_refused_without_showing_it(header):
    with pytest.raises(BadInputError, match="--header") as refusal:
        HttpAuth.from_flags([header], None)
    assert TOKEN not in str(refusal.value)


def test_a_command_line_keeps_only_the_names_of_its_headers():
    words = ["judge", "http://me:pw@host/", "--header", BEARER, f"--header=X-Key:{TOKEN}", "--json"]
    assert redact_command(words) == [
        *("judge", "http://host/", "--header", "Authorization: REDACTED"),
        *("--header=X-Key: REDACTED", "--json"),
    ]


def test_a_command_line_keeps_only_the_names_of_its_secrets():
    words = [
        "env",
        "HF_TOKEN=a",
        "train",
        "--api-key",
        "b",
        "--password=c",
        "--tokenizer",
        "t5",
        "--max-tokens",
        "9",
    ]
    assert " ".join(redact_command(words)) == (
        "env HF_TOKEN=REDACTED train --api-key REDACTED --password=REDACTED"
        " --tokenizer t5 --max-tokens 9"
    )


def test_no_output_of_judge_holds_a_headers_value(tmp_path):
    def prometheus(request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, ""
        result = [{"metric": {}, "values": [[1.7e9 + 60 * n, "5"] for n in range(30)]}]
        data = {"resultType": "matrix", "result": result}
        return 200, json.dumps({"status": "success", "data": data, "warnings": [f"{TOKEN} slow"]})

    with answering(prometheus) as url:
        flags = ["--query", "x", "--range", "1h", "--header", BEARER, "--out", tmp_path / "out"]
        run = run_cli("judge", url, *flags)
    assert run.returncode == 3, run.stderr
    files = [path.read_text() for path in (tmp_path / "out").iterdir()]
    assert not any(TOKEN in text for text in (run.stdout, run.stderr, *files))
    assert "Authorization: REDACTED" in (tmp_path / "out/report.html").read_text()


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """A server whose certificate no public authority signed, and that certificate."""
    folder = tmp_path_factory.mktemp("tls")
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
    named = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([require("openssl"), *make.split(), *named], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with answering(lambda _: (200, "hello"), tls) as url:
        yield url, certificate


def test_a_private_authority_is_trusted_on_loopback_once_it_is_named(private, monkeypatch):
    url, certificate = private
    with pytest.raises(FetchError, match="--ca-file"):
        get(url)
    assert get(url, ca_file=certificate) == (200, b"hello")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert get(url) == (200, b"hello")


def test_a_file_that_is_no_certificate_is_named(private, tmp_path, monkeypatch):
    with pytest.raises(BadInputError, match=r"--ca-file .*none\.pem: No such file"):
        get(private[0], ca_file=tmp_path / "none.pem")
    with pytest.raises(BadInputError, match="no PEM certificate"):
        get(private[0], ca_file=__file__)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none.pem"))
    with pytest.raises(BadInputError, match="SSL_CERT_FILE"):
        get(private[0])


@pytest.fixture
def proxied(monkeypatch):
    """The proxy is on loopback, and no request goes beyond it."""
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)

    def through(proxy):
        monkeypatch.setenv("ALL_PROXY", proxy)
        return get("http://service.invalid/metrics")

    return through


@pytest.mark.parametrize("is_socks", [True, False])
def test_a_socks_proxy_is_used_or_its_fault_is_told(proxied, is_socks):
    connected = b"\x05\x00\x00\x01\x7f\x00\x00\x01\x00\x50"
    replies = [b"\x05\x00", connected, b"HTTP/1.0 200 OK\r\n\r\nhello"] if is_socks else [b"what?"]

    def serve(listener):
        with listener.accept()[0] as connection:
            for reply in replies:
                connection.recv(4096)
                connection.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        proxy = f"socks5://127.0.0.1:{listener.getsockname()[1]}"
        if is_socks:
            assert proxied(proxy) == (200, b"hello")
        else:
            with pytest.raises(FetchError):
                proxied(proxy)


def test_a_proxy_of_an_unknown_kind_is_bad_input(proxied):
    with pytest.raises(BadInputError, match="ALL_PROXY"):
        proxied(f"socks4://127.0.0.1:{free_port()}")


def test_headers_that_never_end_meet_the_time_limit_and_the_next_request_works():
    hung_up = threading.Event()

    def drip(request):
        if hung_up.is_set():
            return 200, "hello"
        try:
            request.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            for _ in range(3000):
                request.wfile.write(b"a")
                time.sleep(0.01)
        except ConnectionError:
            hung_up.set()
        return None

    with answering(drip) as url, closing(Fetcher(url, 0.5, 1000)) as fetcher:
        with pytest.raises(FetchError, match="no complete answer within 500 ms"):
            fetcher.get("*/*")
        assert hung_up.wait(10)
        assert fetcher.get("*/*") == (200, b"hello")
