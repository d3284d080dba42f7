"""Reading a file's text as `judge` does."""

from tensorsoak_judge.sources.files.reader import parse, to_text
from tensorsoak_judge.sources.request import Request


def recording_of(text, **flags):
    request = Request("-", **flags)
    data = text if isinstance(text, bytes) else text.encode()
    return request.selection.apply(parse(to_text(data), request))
