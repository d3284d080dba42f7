"""The process around the command: Ctrl-C, the standard streams, and failures that nothing expected.

Python ends with status 1 on any of them, and 1 must mean a finding. The imports come late, so that
they are covered too.
"""

import atexit
import gc
import os
import signal
import sys
from types import FrameType

TOOL_FAILED = 2
INTERRUPTED = 128 + signal.SIGINT


def run() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # it may be ignored
        signal.signal(signal.SIGINT, _interrupt)
    atexit.register(gc.freeze)  # Collecting every module at exit is a fifth of a short command.
    try:
        from tensorsoak.cli.streams import guarded_streams

        with guarded_streams():
            from tensorsoak.cli.main import main

            main()
    except SystemExit:
        raise
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BaseException as error:
        try:
            _report(error)
        finally:
            sys.exit(TOOL_FAILED)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Exits at once during an import, where libraries print or swallow a KeyboardInterrupt."""
    while frame:
        if frame.f_globals.get("__name__") == "importlib._bootstrap":
            os._exit(INTERRUPTED)
        frame = frame.f_back
    raise KeyboardInterrupt


def _report(error: BaseException) -> None:
    if isinstance(error, MemoryError):
        message = "out of memory"
    elif isinstance(error, OSError):
        message = str(error)
    else:
        sys.excepthook(type(error), error, error.__traceback__)
        message = f"an unexpected {type(error).__name__}, not a finding; the traceback is above"
    print(f"tensorsoak: {message}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    run()
