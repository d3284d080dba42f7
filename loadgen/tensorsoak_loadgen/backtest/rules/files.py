"""Reads Prometheus rule files and PrometheusRule manifests, and keeps each rule's line."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar

import promql_parser
import yaml

from tensorsoak_judge.support import BadInputError, decode, read_bytes

MAX_BYTES = 8 * 2**20
# These shipped alerts watch the soak's runner, which no backtest has.
_RUNNER_ALERTS = ("TensorsoakRoundUnexpected", "TensorsoakRunnerQuiet")
_RULE_KEYS = ("alert", "record", "expr", "for", "keep_firing_for", "labels", "annotations")
_GROUP_KEYS = (
    *("name", "rules", "interval", "query_offset", "labels", "limit"),
    # Those of Thanos and Mimir.
    *("partial_response_strategy", "source_tenants", "evaluation_delay"),
    "align_evaluation_time_on_interval",
)


@dataclass(frozen=True, eq=False)
class RuleGroup:
    name: str
    interval: float
    """0 where it has none of its own."""
    query_offset: float


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    is_alert: bool
    expression: str
    for_seconds: float
    keep_firing_seconds: float
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    group: RuleGroup
    file: str
    line: int

    def error(self, problem: str) -> BadInputError:
        return BadInputError(f"{self.file}, line {self.line}: {self.name}: {problem}")


@dataclass(frozen=True)
class RuleSet:
    rules: Sequence[Rule]
    notes: Sequence[str] = field(default_factory=list)

    @property
    def alerts(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.is_alert]


def load_rules(paths: Sequence[str]) -> RuleSet:
    sets = []
    for path in dict.fromkeys(paths):
        try:
            text = decode(read_bytes(path, MAX_BYTES))
        except BadInputError as error:
            raise BadInputError(f"{path}: {error}") from None
        sets.append(parse_rules(text, path))
    whole = RuleSet([r for one in sets for r in one.rules], [n for one in sets for n in one.notes])
    if not whole.alerts:
        raise BadInputError(f"there is no alert in {', '.join(paths)}")
    return whole


def parse_rules(text: str, file: str) -> RuleSet:
    skipped: list[str] = []
    try:
        documents = list(yaml.load_all(text, _Loader))
        groups = [group for document in documents for group in _groups_in(document, skipped)]
        rules = [rule for group in groups for rule in _rules_of(group, file)]
    except _Mistake as mistake:
        raise BadInputError(f"{file}, line {mistake.line}: {mistake}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        begun = error.context_mark and f" ({error.context} from line {error.context_mark.line + 1})"
        hint = "; render a Helm chart with `helm template` first" if "\n{{" in f"\n{text}" else ""
        problem = f"not valid YAML: {error.problem}{begun or ''}{hint}"
        raise BadInputError(f"{file}, line {line}: {problem}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise BadInputError(f"{file}, line {line}: not valid YAML: {error.reason}") from None
    except RecursionError:
        raise BadInputError(f"{file}: it is nested too deeply") from None
    kinds = ", ".join(dict.fromkeys(skipped))
    if not groups:
        found = f"; it has only the kind {kinds}" if skipped else ""
        raise BadInputError(
            f"{file}: it has no rule groups, under `groups` or in a PrometheusRule{found}"
        )
    rules = [rule for rule in rules if rule.name not in _RUNNER_ALERTS]
    return RuleSet(rules, [f"{file}: only rules are read, not its {kinds}"] if skipped else [])


class _Mistake(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


class _Section(dict[str, Any]):
    """A mapping that knows its lines."""

    line = 1
    lines: Mapping[str, int]

    def mistake(self, key: str, problem: str) -> _Mistake:
        return _Mistake(self.lines.get(key, self.line), problem)

    def allow_only(self, known: Sequence[str]) -> None:
        for key in self:
            if key not in known:
                near = difflib.get_close_matches(key, known, n=1)
                hint = f"; did you mean {near[0]!r}?" if near else ""
                raise self.mistake(key, f"unknown key {key!r}{hint}")

    def text(self, key: str) -> str:
        if not isinstance(value := self.get(key) or "", str):
            raise self.mistake(key, f"`{key}` must be text; put it in quotes")
        return value

    def seconds(self, key: str) -> float:
        if re.fullmatch(r"0?|(0+[a-z]+)+", text := self.text(key)):  # the parser refuses zero
            return 0
        with suppress(ValueError):
            if text[-1].isalpha():  # a bare number is a duration only inside PromQL
                return promql_parser.parse_duration(text).total_seconds()
        raise self.mistake(key, f"`{key}` must be a duration such as 5m, not {text!r}")

    def section(self, key: str) -> "_Section":
        if not isinstance(value := self.get(key) or _Section(), _Section):
            raise self.mistake(key, f"`{key}` must be a mapping")
        return value

    def texts(self, key: str) -> dict[str, str]:
        section = self.section(key)
        return {name: section.text(name) for name in section}

    def sections(self, key: str) -> list["_Section"]:
        items = self.get(key) or []
        if not (isinstance(items, list) and all(isinstance(item, _Section) for item in items)):
            raise self.mistake(key, f"`{key}` must be a list of mappings")
        return items


class _Loader(yaml.SafeLoader):
    """Scalars stay text, as they do for Prometheus: `page: no` is not False."""

    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        first: [each for each in resolvers if each[0].endswith((":merge", ":null"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_section(self, node: yaml.MappingNode) -> _Section:
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _Mistake(key.start_mark.line + 1, "text that starts with {{ needs quotes")
            if key.value in lines and key.value != "<<":
                raise _Mistake(key.start_mark.line + 1, f"the key {key.value!r} is given twice")
            lines[key.value] = key.start_mark.line + 1
        section = _Section((str(k), v) for k, v in self.construct_mapping(node, deep=True).items())
        section.line, section.lines = node.start_mark.line + 1, lines
        return section


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.construct_section)


def _groups_in(document: object, skipped: list[str]) -> Iterator[_Section]:
    if document is None:
        return
    if not isinstance(document, _Section):
        first = document[0] if isinstance(document, list) and document else None
        raise _Mistake(getattr(first, "line", 1), "expected `groups`, or a PrometheusRule")
    kind = document.text("kind")
    if kind == "PrometheusRule":
        document.section("spec").allow_only(["groups"])
        yield from document.section("spec").sections("groups")
    elif kind.endswith("List"):
        for item in document.sections("items"):
            yield from _groups_in(item, skipped)
    elif kind:
        skipped.append(kind)
    else:
        document.allow_only(["groups", "namespace"])  # Mimir's files name a namespace
        yield from document.sections("groups")


def _rules_of(written: _Section, file: str) -> Iterator[Rule]:
    written.allow_only(_GROUP_KEYS)
    if not written.text("name"):
        raise _Mistake(written.line, "a group needs a `name`")
    offset = written.seconds("query_offset") or written.seconds("evaluation_delay")
    group = RuleGroup(written.text("name"), written.seconds("interval"), offset)
    for rule in written.sections("rules"):
        rule.allow_only(_RULE_KEYS)
        if bool(rule.text("alert")) == bool(rule.text("record")):
            raise _Mistake(rule.line, "a rule needs either `alert` or `record`")
        if not rule.text("expr").strip():
            raise _Mistake(rule.line, "a rule needs an `expr`")
        yield Rule(
            rule.text("alert") or rule.text("record"),
            bool(rule.text("alert")),
            rule.text("expr"),
            rule.seconds("for"),
            rule.seconds("keep_firing_for"),
            written.texts("labels") | rule.texts("labels"),
            rule.texts("annotations"),
            group,
            file,
            rule.lines.get("expr", rule.line),
        )
