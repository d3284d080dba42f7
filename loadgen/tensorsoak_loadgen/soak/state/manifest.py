"""resume.json: what a soak was asked to do, so that --resume can refuse a different one."""

import hashlib
import json
import os
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from tensorsoak_judge.support import (
    BadInputError,
    format_duration,
    printable,
    redact_command,
    without_credentials,
)
from tensorsoak_loadgen.scenario.model import ServiceSettings
from tensorsoak_loadgen.soak.config import SoakConfig
from tensorsoak_loadgen.soak.results import stored_runs
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.soak.stored_model import StoredModel
from tensorsoak_loadgen.target.client import Json


class Manifest(StoredModel):
    asked: Json
    """All that decides the runs, by the names that a refusal uses. It holds no secret."""
    usual: ServiceSettings
    """The settings of the service at --url before the soak changed them."""
    sender: str = Field(default_factory=lambda: f"soak-{secrets.token_hex(4)}")
    """The client name with which every runner of this soak sends its commands."""
    started_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    format: Literal[1] = 1


def new_manifest(config: SoakConfig, usual: ServiceSettings) -> Manifest:
    return Manifest(asked=_asked(config), usual=usual)


def manifest_to_resume(config: SoakConfig, out: Path) -> Manifest | None:
    """None if `out` holds no soak. Raises BadInputError if it holds a different one."""
    if not any(os.path.lexists(out / name) for name in folders.SOAK_FILES):
        return None
    if not (path := out / folders.MANIFEST).exists():
        return _manifest_from_results(config, out)
    if not (manifest := Manifest.read(path)):
        raise BadInputError(f"{path} is damaged: restore it, or choose another folder")
    if isinstance(words := manifest.asked.get("the command"), list):  # as release 0.2.0 stored it
        manifest.asked["the command"] = _fingerprint(words)
    _require_same(out, manifest.asked, _asked(config))
    return manifest


def _asked(config: SoakConfig) -> Json:
    program = config.program
    asked = {
        "the scenarios": [printable(one.name) for one in config.scenarios],
        "--repeat-for": "given" if config.repeat_for else None,
        "--policy": list(config.policies),
        "--variant": config.variant,
        "--url": config.url and without_credentials(config.url.rstrip("/")),
        "--prometheus": config.prometheus and without_credentials(config.prometheus),
        "--http-rate": config.http_rate or None,
        "the command": program and _fingerprint([*map(printable, redact_command(program.command))]),
    }
    for one in config.scenarios:
        fields = one.scenario.model_dump(
            mode="json", exclude={"description"}, exclude_defaults=True
        )
        asked |= {f"the {key} of {printable(one.name)}": value for key, value in fields.items()}
    return asked


def _fingerprint(words: Sequence[str]) -> str:
    """Tells commands apart without their arguments. The hash is slow, since any may be a secret."""
    digest = hashlib.pbkdf2_hmac("sha256", json.dumps(words).encode(), b"tensorsoak", 20_000, 6)
    return f"{words[0]} … (arguments {digest.hex()})"


def _manifest_from_results(config: SoakConfig, out: Path) -> Manifest:
    """Release 0.1.0 wrote no manifest, so its finished results are compared, as far as they go."""
    runs, loaded = stored_runs(out), config.scenarios[0]
    if not (runs and all(run.is_finished for run in runs)):
        raise BadInputError(
            f"--resume: {out} holds no finished soak, and no {folders.MANIFEST} to go on from:"
            " choose another folder"
        )
    if config.has_rounds:
        raise _different_soak(out, "its rounds: it ran one scenario once")
    if config.program:
        raise _different_soak(out, "its target: it ran on the simulator, not on a program")
    for run in runs:
        then: Json = {"the scenarios": run.scenario, "--variant": run.variant}
        now: Json = {"the scenarios": loaded.name, "--variant": loaded.variant}
        if duration := run.settings.get("duration_seconds"):
            then["the duration"], now["the duration"] = float(duration), loaded.scenario.duration
        _require_same(out, then, now)
    usual = ServiceSettings(policy=runs[0].policy)
    policies = [*config.policies_for(loaded.scenario, usual)]
    _require_same(out, {"--policy": [run.policy for run in runs]}, {"--policy": policies})
    return new_manifest(config, usual)


def _require_same(out: Path, then: Json, now: Json) -> None:
    for name in then | now:
        if (old := then.get(name)) != (new := now.get(name)):
            raise _different_soak(out, f"{name}: then {_in_words(old)}, now {_in_words(new)}")


def _different_soak(out: Path, difference: str) -> BadInputError:
    return BadInputError(f"--resume: the soak in {out} differs in {difference}")


def _in_words(value: Any) -> str:
    if isinstance(value, float):
        return format_duration(value)
    if isinstance(value, list):
        return " ".join(map(str, value)) or "not given"
    return "not given" if value is None else str(value)
