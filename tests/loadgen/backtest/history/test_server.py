"""Reading from a server that limits or cuts its answers. tests/scenarios has the real one."""

import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest

from support.backtest import EPOCH, alert, history_config, rule_set, unheard
from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.backtest.history.reader import read_history

TIMES = EPOCH + np.arange(0, 7200, 30)
RULES = rule_set([alert("High", 'held{a=~"\\\\d"} > 1'), alert("Low", "held < 1")])


@contextmanager
def server(longest=7200, samples=10, **more):
    """It has one series, and yields its URL and the queries that it was asked."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            given = dict(parse_qsl(urlsplit(self.path).query))
            asked.append(query := given["query"])
            answer, values = (
                {"status": "success", **more},
                [[EPOCH + n, str(samples)] for n in range(101)],
            )
            if "time" in given:
                end, length = float(given["time"]), int(re.search(r"(\d+)ms", query)[1]) / 1000
                values = [[t, "NaN"] for t in TIMES.tolist() if end - length < t <= end]
                if length > longest:
                    answer = {"status": "error", "error": "would load too many samples"}
            result = [{"metric": {"__name__": "held", "pod": "a.b"}, "values": values}]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer | {"data": {"result": result}}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        Thread(target=listening.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{listening.server_port}", asked
        finally:
            listening.shutdown()


def read(url, labels=None):
    return read_history(history_config(url, labels, 7200, TIMES[-1]), RULES, (), unheard)


def test_a_refused_piece_is_split_and_only_what_the_rules_need_is_asked_for():
    with server(longest=600) as (url, asked):
        (series,) = read(url, {"pod": "a.b"}).series
    assert (series.samples[0] + EPOCH).tolist() == TIMES.tolist()
    raw = {query.partition("[")[0] for query in asked if query.endswith("]")}
    assert raw == {r'held{pod=~"a\\.b|"}'}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"warnings": ["store a is down"]}, "--history .* store a is down"),
        ({"isPartial": True}, "--history .* partial"),
        ({"longest": 0}, "--history .* too many samples"),
    ],
)
def test_a_partial_answer_is_an_error(settings, message):
    with server(**settings) as (url, _), pytest.raises(BadInputError, match=message):
        read(url)


def test_a_history_that_is_too_large_is_refused_before_any_of_it_is_fetched():
    with (
        server(samples=10**7) as (url, asked),
        pytest.raises(BadInputError, match=r"--label.*--range"),
    ):
        read(url)
    assert not any(query.endswith("]") for query in asked)
