"""Reading a file's text as `judge` does."""

from tensorsoak_judge.importers.file import parse
from tensorsoak_judge.request import Request


def recording_of(text, **flags):
    request = Request("-", **flags)
    return request.choice.apply(parse(text if isinstance(text, bytes) else text.encode(), request))
