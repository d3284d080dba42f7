"""The words and colours of each reading. What is unknown is grey."""

from . import queries, signals
from .panels import GREY, Look
from .queries import Leak, State

STATE = Look(
    "none",
    words={
        State.RUNNING: ("Running", "green"),
        State.UP: ("Up", "blue"),  # it exports no state
        State.PAUSED: ("Paused", "blue"),
        State.RESTARTED: ("Restarted", "orange"),
        State.STALLED: ("Stalled", "red"),
        State.FAILED: ("Failed", "red"),
        State.DOWN: ("Down", "red"),
    },
)
LEAK = Look(
    "none",
    words={
        Leak.NO_GROWTH: ("No growth", "green"),
        Leak.UPLOADING: ("Uploading", "blue"),
        Leak.NOT_TRAINING: ("Not training", GREY),
        Leak.UNKNOWN: ("Unknown", GREY),
        Leak.HAS_LEAKED: ("Has leaked", "orange"),
        Leak.GROWING: ("Growing", "orange"),
        Leak.HOST_LEAK: ("Host leak", "red"),
        Leak.NATIVE_BYTES_LEAK: ("Native bytes leak", "red"),
        Leak.LOGICAL_LEAK: ("Logical leak", "red"),
        Leak.NATIVE_LEAK: ("Native leak", "red"),
    },
)
LIMIT_USED = Look(
    "percentunit", colors={0: "green", signals.LIMIT_RATIO: "orange", 0.9: "red"}, decimals=0
)


def _countdown(reached: str, never: str) -> Look:
    return Look(
        "s",
        colors={
            0: "red",
            signals.WRAP_CRITICAL_SECONDS: "orange",
            signals.WRAP_WARNING_SECONDS: "green",
        },
        words={
            queries.REACHED: (reached, "red"),
            queries.UNKNOWN: ("Unknown", GREY),
            queries.NOT_TRAINING: ("Not training", GREY),
            queries.NO_LIMIT: ("No known limit", GREY),
            queries.NEVER: (never, "green"),
        },
    )


UNTIL_WRAP = _countdown("Wrapped", "Never")
UNTIL_CLIFF = _countdown("Reached", "Not in sight")
