"""From a request to its recording."""

from pathlib import Path

from tensorsoak_judge.model.recording import Recording
from tensorsoak_judge.sources.files.reader import read_file
from tensorsoak_judge.sources.request import FILE, PAGE, PROMETHEUS, Request
from tensorsoak_judge.support.printing import Note


def gather(request: Request, samples: Path | None, note: Note) -> Recording:
    """A probe writes to `samples` as it goes. `note` gets its progress."""
    # First, so that a bad --unit is refused before a night of sampling.
    selection = request.selection
    if request.kind == FILE:
        return read_file(str(request.source), request)
    # These are imported late, so that a file does not wait for an HTTP client.
    from tensorsoak_judge.sources.process.record import record_process
    from tensorsoak_judge.sources.prometheus.range_query import read_prometheus
    from tensorsoak_judge.sources.scrape.metrics_page import record_page

    if request.kind == PROMETHEUS:
        return selection.apply(read_prometheus(request))
    record = record_page if request.kind == PAGE else record_process
    return selection.apply(record(request, samples, note))
