import threading

from support.processes import wait_for
from support.servers import answering
from tensorsoak_loadgen.target.http_load import MAX_BACKLOG, HttpLoad


def test_a_server_that_stalls_is_charged_for_the_requests_that_waited_or_were_not_sent():
    asked, may_answer = [], threading.Event()

    def stall(request):
        asked.append(request.path)
        may_answer.wait(30)
        return (500 if request.path == "/healthz" else 200), "{}"

    with answering(stall) as url, HttpLoad(url, rate=2000) as load:
        wait_for(lambda: "not sent" in load.result().errors)
        may_answer.set()
    result = load.result()
    assert result.requests > MAX_BACKLOG
    assert result.errors["status 500"] > 0
    # The backlog took half a second to fill, and the first requests waited all that time.
    assert result.latency_ms["max"] > 1000 * MAX_BACKLOG / 2000
