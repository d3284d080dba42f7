"""What a server wants before it answers, and keeping that out of every output."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.redaction import HEADER, HIDDEN, without_credentials


@dataclass(frozen=True)
class HttpAuth:
    headers: Sequence[tuple[str, str]] = field(default=(), repr=False)
    ca_file: Path | None = None

    @classmethod
    def from_flags(cls, headers: Iterable[str] | None, ca_file: Path | str | None) -> "HttpAuth":
        return cls(tuple(map(_parse_header, headers or ())), Path(ca_file) if ca_file else None)

    def redact(self, text: str) -> str:
        """For what a server or a library says, either of which may quote the request."""
        values = {value for _, value in self.headers}
        # A server may quote the token of "Bearer token" or "session=token" alone.
        parts = {part for value in values for part in re.findall(r"[ =]([^ =;]+)", value)}
        for secret in sorted(values | parts, key=len, reverse=True):
            # A tenant called 1 must not garble "status 401".
            edge = r"[\w.]" if len(secret) < 4 else "(?!)"
            text = re.sub(f"(?<!{edge}){re.escape(secret)}(?!{edge})", HIDDEN, text)
        return without_credentials(text)


NO_AUTH = HttpAuth()
"""For a server that wants nothing."""


def _parse_header(text: str) -> tuple[str, str]:
    match = HEADER.fullmatch(text)
    if not match:
        raise BadInputError("--header takes a name, a colon and a value: 'X-Scope-OrgID: team'")
    name, value = match.groups()
    if not value:
        raise BadInputError(f"--header {name} has no value: is a shell variable unset?")
    if not (value.isascii() and value.isprintable()):
        raise BadInputError(f"the value of --header {name} must be one line of printable ASCII")
    return name, value
