"""Reads scenarios: the built-in ones by name, and users' from TOML files."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tensorsoak_judge.support import BadInputError, decode, read_bytes
from tensorsoak_loadgen.scenario.model import Scenario

MAX_BYTES = 2**20
_BUILT_IN = files(__package__) / "built_in"


@dataclass(frozen=True)
class LoadedScenario:
    source: str
    scenario: Scenario
    """With `--duration` and `--variant` applied."""
    shortened: bool
    variant: str | None

    @property
    def name(self) -> str:
        return Path(self.source).stem


def built_in_names() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in _BUILT_IN.iterdir())


def load_scenario(name_or_path: str) -> Scenario:
    try:
        return parse_scenario(_read(name_or_path))
    except BadInputError as error:
        raise BadInputError(f"{name_or_path}: {error}") from None


def load_scenarios(
    sources: Sequence[str], duration: float | None, variant: str | None
) -> list[LoadedScenario]:
    """`variant` applies only to the scenarios that arm a fault."""
    written = {source: load_scenario(source) for source in sources}
    any_arms = any(scenario.arms_a_fault for scenario in written.values())
    loaded: dict[str, LoadedScenario] = {}
    for source, scenario in written.items():
        its_variant = variant if scenario.arms_a_fault or not any_arms else None
        shortened = (duration or scenario.duration) < scenario.duration
        try:
            one = LoadedScenario(
                source, adapted(scenario, duration, its_variant), shortened, its_variant
            )
        except BadInputError as error:
            raise BadInputError(f"{source}: {error}" if len(sources) > 1 else str(error)) from None
        for other in loaded.values():
            if other.name == one.name and other.scenario != one.scenario:
                raise BadInputError(f"{other.source} and {source} have one name: rename a file")
        loaded[source] = one
    return [loaded[source] for source in sources]


def parse_scenario(data: bytes) -> Scenario:
    text = decode(data)
    try:
        return _validated(tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n")))
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"not valid TOML: {error}") from None


def adapted(scenario: Scenario, duration: float | None, variant: str | None) -> Scenario:
    """With `--duration` and `--variant` applied."""
    if variant and not scenario.arms_a_fault:
        raise BadInputError("--variant is for a scenario that arms a fault")
    fields = scenario.model_dump()
    fields["duration"] = duration or scenario.duration
    for action in fields["timeline"]:
        if action["at"]:
            action["at"] *= fields["duration"] / scenario.duration
        if variant and "parameters" in action:
            action["parameters"]["variant"] = variant
    try:
        return _validated(fields)
    except BadInputError as error:
        raise BadInputError(f"with that --duration, {error}") from None


def _read(name_or_path: str) -> bytes:
    if name_or_path in built_in_names():
        return (_BUILT_IN / f"{name_or_path}.toml").read_bytes()
    if not Path(name_or_path).exists():
        raise BadInputError(f"no such file; built in are {', '.join(built_in_names())}")
    return read_bytes(name_or_path, MAX_BYTES)


def _validated(fields: Mapping[str, Any]) -> Scenario:
    try:
        return Scenario.model_validate(fields)
    except ValidationError as error:
        raise BadInputError(_describe(error.errors()[0])) from None


def _describe(error: Mapping[str, Any]) -> str:
    path = list(error["loc"])
    if path[:1] == ["timeline"] and len(path) > 1:
        path[:3] = [f"timeline {path[1] + 1}"]  # the third part is the action's name
    problem = error["msg"].removeprefix("Value error, ")
    if path[-1:] in (["constrained-float"], ["str"]):  # one arm of a union
        path.pop()
        problem += ', or "max"' if path[-1] == "rate" else " or integer"
    if error["type"] == "union_tag_not_found":
        problem = "needs an action: jump, fast_forward, arm, disarm or patch"
    elif error["type"] not in ("missing", "value_error", "union_tag_invalid"):
        problem += f", not {str(error['input'])[:60]!r}"
    return f"{'.'.join(map(str, path))}: {problem}" if path else problem
