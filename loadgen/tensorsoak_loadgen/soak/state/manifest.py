"""resume.json: what the soak in a folder was asked to do, so that --resume can hold it to that."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from tensorsoak_judge.support import (
    BadInputError,
    printable,
    redact_command,
    replacing,
    without_credentials,
)
from tensorsoak_loadgen.scenario.model import ServiceSettings
from tensorsoak_loadgen.soak.evidence import Soak
from tensorsoak_loadgen.soak.state.folders import MANIFEST
from tensorsoak_loadgen.target.client import Json


@dataclass(frozen=True)
class Manifest:
    asked: Json
    usual: ServiceSettings
    """How the service at --url was before the soak touched it."""
    sender: str = field(default_factory=lambda: f"soak-{secrets.token_hex(4)}")
    """Every runner of this soak signs its commands so."""
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    format: Literal[1] = 1


_MANIFEST = TypeAdapter(Manifest)


def asked_of(soak: Soak) -> Json:
    """All that decides a run, by the name that a refusal gives it. It holds no secret."""
    first = soak.plans[0]
    asked = {
        "the scenarios": [printable(plan.name) for plan in soak.plans],
        "--repeat-for": "given" if soak.repeat_for else None,
        "--policy": list(first.policies),
        "--variant": next((plan.variant for plan in soak.plans if plan.variant), None),
        "--url": first.url and without_credentials(first.url.rstrip("/")),
        "--prometheus": first.prometheus and without_credentials(first.prometheus),
        "--http-rate": first.http_rate or None,
        "the command": first.program and [*map(printable, redact_command(first.program.command))],
    }
    for plan in soak.plans:
        written = plan.scenario.model_dump(
            mode="json", exclude={"description"}, exclude_defaults=True
        )
        asked |= {f"the {key} of {printable(plan.name)}": value for key, value in written.items()}
    return asked


def read_manifest(out: Path) -> Manifest | None:
    try:
        return _MANIFEST.validate_json((out / MANIFEST).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        raise BadInputError(f"{out / MANIFEST} is damaged: {error.errors()[0]['msg']}") from None


def write_manifest(out: Path, manifest: Manifest) -> None:
    with replacing(out / MANIFEST) as file:
        file.write(_MANIFEST.dump_json(manifest, indent=2).decode() + "\n")


def difference(then: Json, now: Json) -> str | None:
    """The first, in words."""
    return next(_differences(then, now), None)


def _differences(then: Json, now: Json) -> Iterator[str]:
    for name in then | now:
        if (old := then.get(name)) != (new := now.get(name)):
            yield f"{name}: then {_in_words(old)}, now {_in_words(new)}"


def _in_words(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g} s"
    if isinstance(value, list):
        return " ".join(map(str, value)) or "not given"
    return "not given" if value is None else str(value)
