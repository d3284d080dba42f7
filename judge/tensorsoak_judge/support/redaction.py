"""URLs and command lines that are fit to show."""

import os
import re
import shlex
from collections.abc import Sequence
from itertools import groupby, pairwise, takewhile
from pathlib import Path

HIDDEN = "REDACTED"
HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*:\s*(.*?)\s*", re.ASCII | re.DOTALL)
SCRIPT = re.compile(r"[\w./ -]+\.(py|[cm]?[jt]s|sh|rb|pl|php|jar|jl)")
MODULE = re.compile(r"[\w.]+")

_USER = re.compile(r"(?<=://)[^/\s]*@")
_SECRET_PARAMETER = re.compile(
    r"([?&][\w.-]*(?:token|key|secret|pass|pwd|auth|sig)[\w.-]*=)[^&#\s]*", re.I
)
# The name of a flag or a variable. Only its ending counts, so that `--tokenizer` is no secret.
_SECRET = re.compile(r"[\w.-]*(token|secret|passw(or)?d|(api|access|secret|private).?key)", re.I)


def without_credentials(text: str) -> str:
    return _SECRET_PARAMETER.sub(r"\1REDACTED", _USER.sub("", text)) if "://" in text else text


def shown_command(words: Sequence[str]) -> str:
    """A tensorsoak command line: its own flags, and after `--` only the program and its script."""
    own = list(takewhile(lambda word: word != "--", words))
    program = shown_program(words[len(own) + 1 :])
    return shlex.join(redact_command(own)) + (f" -- {program}" if program else "")


def shown_program(words: Sequence[str]) -> str:
    """The program and its script, with `…` for the other arguments, which may be secrets."""
    kept = {0}
    for i, (before, word) in enumerate(pairwise(words), 1):
        if before == "-m" and Path(words[0]).name.startswith("python") and MODULE.fullmatch(word):
            kept |= {i - 1, i}
        elif SCRIPT.fullmatch(word) and os.path.isfile(word):  # noqa: PTH113 (it never raises)
            kept.add(i)
        if len(kept) > 1:
            break
    runs = groupby(range(len(words)), kept.__contains__)
    shown = (shlex.join(words[i] for i in run) if is_kept else "…" for is_kept, run in runs)
    return without_credentials(" ".join(shown))


def redact_command(words: Sequence[str]) -> list[str]:
    """A command line without its headers' values, its URLs' credentials, or its named secrets."""
    shown = []
    for before, word in pairwise(["", *words]):
        name, has_value, _ = word.partition("=")
        if before == "--header":
            shown.append(_without_value(word))
        elif word.startswith("--header="):
            shown.append("--header=" + _without_value(word.removeprefix("--header=")))
        elif has_value and _SECRET.fullmatch(name):
            shown.append(f"{name}={HIDDEN}")
        elif before.startswith("-") and _SECRET.fullmatch(before) and not word.startswith("--"):
            shown.append(HIDDEN)
        else:
            shown.append(without_credentials(word))
    return shown


def _without_value(header: str) -> str:
    match = HEADER.fullmatch(header)
    return f"{match[1]}: {HIDDEN}" if match else HIDDEN
