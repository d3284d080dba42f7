import itertools
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.prometheus import free_port
from tensorsoak_judge.errors import BadInputError
from tensorsoak_judge.probes.metrics_page import DEFAULT_COLUMNS, MAX_PAGE_BYTES, MetricsPage
from tensorsoak_judge.request import Request
from tensorsoak_judge.sources import gather
from tensorsoak_judge.verdict.judge import judge

FOREIGN = """\
# TYPE requests counter
requests 5
broken{ 1
heap_bytes{space="old",app="a"} 2.5e+07 1700000000000
heap_bytes{space="new",app="a"} 1e6
"""


@contextmanager
def page_that_says(answer):
    """`answer` gives the nth page, or None for an error."""
    count = itertools.count()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            page = answer(next(count))
            self.send_response(500 if page is None else 200)
            self.end_headers()
            self.wfile.write((page or "").encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/metrics"
        finally:
            server.shutdown()


def watched(**flags):
    return judge(gather(Request(interval=0.01, **flags), None, print))


def test_the_real_service_has_every_default_column_whatever_the_proxy(service, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    with closing(MetricsPage(f"{service.url}/metrics")) as page:
        sample = page.sample()
    assert tuple(sample) == DEFAULT_COLUMNS
    assert sample["tensorsoak_native_tensors"] == service.status()["native"]


def test_a_foreign_page_is_read_by_name_and_label():
    with (
        page_that_says(lambda _: FOREIGN) as url,
        closing(MetricsPage(url, ["requests", 'heap_bytes{space="old"}', "broken"])) as page,
    ):
        assert page.sample() == {"requests": 5, 'heap_bytes{app="a",space="old"}': 2.5e7, "up": 1}


@pytest.mark.parametrize(
    ("page", "metric", "message"),
    [
        (FOREIGN, ["heap_byts"], r"no metric heap_byts; did you mean heap_bytes\?"),
        (FOREIGN, None, "--metric; did you mean heap_bytes"),
        ("<html>hello there</html>", None, "not a metrics page"),
        (None, None, "status 500"),
        ("#" * (MAX_PAGE_BYTES + 1), None, "over 32 MiB"),
    ],
    ids=["misspelt", "nothing to watch", "html", "error", "huge"],
)
def test_a_useless_page_is_refused_before_sampling(page, metric, message):
    with page_that_says(lambda _: page) as url, pytest.raises(BadInputError, match=message):
        watched(source=url, metric=metric)


def test_a_target_that_was_never_there_is_bad_input_and_its_password_is_not_shown():
    url = f"http://me:hunter2@127.0.0.1:{free_port()}/metrics"
    with pytest.raises(BadInputError, match=r"cannot read http://127\.0\.0\.1"):
        watched(source=url)
    with closing(MetricsPage(url)) as page:
        assert page.sample() == {"up": 0}


@pytest.mark.parametrize("later", [None, "process_start_time_seconds 1700000500\n"])
def test_a_target_that_dies_or_restarts_has_crashed(later):
    first = "process_resident_memory_bytes 1e8\nprocess_start_time_seconds 1700000000\n"
    with page_that_says(lambda nth: first if nth < 2 else later) as url:
        assert watched(source=url, duration=0.3).diagnosis == "crash"
