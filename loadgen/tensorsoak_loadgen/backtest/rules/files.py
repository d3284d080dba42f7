"""Finds rule groups in rule files, manifests and values files, and keeps each rule's line."""

import difflib
import re
from collections.abc import Sequence

from tensorsoak_judge.support import BadInputError, decode, read_bytes
from tensorsoak_loadgen.backtest.rules.rule import Rule, RuleGroup
from tensorsoak_loadgen.backtest.rules.rule_set import RuleSet
from tensorsoak_loadgen.backtest.rules.yaml_reader import YamlMistake, YamlSection, read_documents

MAX_BYTES = 8 * 2**20
# These shipped alerts watch the soak's runner, which no backtest has.
_RUNNER_ALERTS = ("TensorsoakRoundUnexpected", "TensorsoakRunnerQuiet")
_RULE_KEYS = (
    *("alert", "record", "expr", "for", "keep_firing_for", "labels", "annotations"),
    *("debug", "update_entries_limit"),  # VictoriaMetrics
)
_OFFSET_KEYS = ("query_offset", "evaluation_delay", "eval_delay")
_GROUP_KEYS = (
    *("name", "rules", "interval", "labels", "limit", *_OFFSET_KEYS),
    *("partial_response_strategy", "source_tenants", "align_evaluation_time_on_interval"),
    *("type", "concurrency", "tenant", "params", "headers", "notifier_headers"),
    *("eval_offset", "eval_alignment"),
)
"""Prometheus's, then those of Thanos and Mimir, then those of VictoriaMetrics."""
_GRAFANA_KEYS = {"condition", "grafana_alert"}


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
        raise BadInputError("; ".join([f"there is no alert in {', '.join(paths)}", *whole.notes]))
    return whole


def parse_rules(text: str, file: str) -> RuleSet:
    finder = _RuleFinder(file)
    try:
        finder.read(text)
    except YamlMistake as mistake:
        raise BadInputError(f"{file}, line {mistake.line}: {mistake}") from None
    except RecursionError:
        raise BadInputError(f"{file}: it is nested too deeply") from None
    kinds = ", ".join(dict.fromkeys(finder.other_kinds))
    if not finder.has_groups:
        found = [f"it has only the kind {kinds}"] * bool(kinds)
        raise BadInputError("; ".join([f"{file}: it has no rule groups", *found, *finder.notes]))
    notes = [f"{file}: only rules are read, not its {kinds}"] * bool(kinds) + finder.notes
    return RuleSet([rule for rule in finder.rules if rule.name not in _RUNNER_ALERTS], notes)


class _RuleFinder:
    """Searches a file at every depth, and the files that its strings hold, as a ConfigMap's do."""

    def __init__(self, file: str) -> None:
        self.rules: list[Rule] = []
        self.notes: list[str] = []
        self.other_kinds: list[str] = []
        self.has_groups = False
        self._file = file
        self._searched: dict[int, object] = {}  # an alias repeats an object

    def read(self, text: str) -> None:
        has_rule_file = False
        for document in read_documents(text):
            if not isinstance(document, YamlSection):
                first = document[0] if isinstance(document, list) and document else None
                raise YamlMistake(getattr(first, "line", 1), "expected `groups`, or a manifest")
            if "kind" in document or not _is_rule_file(document):
                known = len(self.rules)
                self._search(document)
                if "kind" in document and len(self.rules) == known:
                    self.other_kinds.append(document.text("kind"))
                continue
            # Mimir reads every document, and each of its documents names a namespace.
            if has_rule_file and "namespace" not in document:
                self._skip(document, "Prometheus reads only the first YAML document of a rule file")
                continue
            has_rule_file = True
            self._read_groups(document, "groups")
            document.allow_only(["groups", "namespace"])

    def _search(self, node: object) -> None:
        if id(node) in self._searched:
            return
        self._searched[id(node)] = node
        for item in node if isinstance(node, list) else ():
            self._search(item)
        if not isinstance(node, YamlSection):
            return
        known = len(self.rules)
        if node.get("kind") == "PrometheusRule":
            node.section("spec").allow_only(["groups"])
        for key, value in node.items():
            keys = _keys_of_items(value)
            if key.lower().endswith("groups") and "rules" in keys:
                self._read_groups(node, key)
            elif key.lower().endswith("rules") and _holds_rules(keys):
                self._read_group(node, key, str(node.get("name", key)))
            elif (
                isinstance(value, str)
                and re.search(r"^\W*groups\W*:", value, re.M)
                and "expr" in value
            ):
                self.read("\n" * node.lines.get(key, 0) + value)  # so that its lines are the file's
            else:
                self._search(value)
        if len(self.rules) > known and node.get("enabled") == "false":
            del self.rules[known:]
            self._skip(node, "they have `enabled: false`")

    def _read_groups(self, parent: YamlSection, key: str) -> None:
        self.has_groups |= key in parent
        names = set()
        for group in parent.sections(key):
            _refuse_grafana(group)
            group.allow_only(_GROUP_KEYS)
            if not (name := group.text("name")):
                raise YamlMistake(group.line, "a group needs a `name`")
            if name in names:
                raise group.mistake("name", f"Prometheus rejects a second group named {name!r}")
            names.add(name)
            if group.text("type") in ("", "prometheus"):
                self._read_group(group, "rules", name)
            else:
                self._skip(group, f"their type is {group.text('type')}")

    def _read_group(self, written: YamlSection, key: str, name: str) -> None:
        self.has_groups = True
        offset = max(map(written.seconds, _OFFSET_KEYS))
        group = RuleGroup(name, written.seconds("interval"), offset)
        for rule in written.sections(key):
            _refuse_grafana(rule)
            rule.allow_only(_RULE_KEYS)
            if bool(rule.text("alert")) == bool(rule.text("record")):
                raise YamlMistake(rule.line, "a rule needs either `alert` or `record`")
            if not rule.text("expr").strip():
                raise YamlMistake(rule.line, "a rule needs an `expr`")
            self.rules.append(
                Rule(
                    name=rule.text("alert") or rule.text("record"),
                    is_alert=bool(rule.text("alert")),
                    expression=rule.text("expr"),
                    for_seconds=rule.seconds("for"),
                    keep_firing_seconds=rule.seconds("keep_firing_for"),
                    labels=written.texts("labels") | rule.texts("labels"),
                    annotations=rule.texts("annotations"),
                    group=group,
                    file=self._file,
                    line=rule.lines.get("expr", rule.line),
                )
            )

    def _skip(self, section: YamlSection, reason: str) -> None:
        self.notes.append(
            f"{self._file}: the rules from line {section.line} are left out: {reason}"
        )


def _is_rule_file(document: YamlSection) -> bool:
    """Even with `groups` misspelt or left out, so that the mistake is named."""
    lists = [key for key, value in document.items() if isinstance(value, list)]
    is_near = bool(difflib.get_close_matches("groups", lists, cutoff=0.8))
    return is_near or "groups" in document or "rules" in lists


def _keys_of_items(value: object) -> set[str]:
    items = value if isinstance(value, list) else []
    return {key for item in items if isinstance(item, YamlSection) for key in item}


def _holds_rules(keys: set[str]) -> bool:
    """Charts often take a bare list of rules, and make the group themselves."""
    return bool(keys & {"alert", "record"}) or {"condition", "data"} <= keys


def _refuse_grafana(section: YamlSection) -> None:
    if _GRAFANA_KEYS & (set(section) | _keys_of_items(section.get("rules"))):
        raise YamlMistake(
            section.line,
            "these are Grafana-managed alerts, which Grafana evaluates and Prometheus cannot: write"
            " each one's query and threshold as the `expr` of a Prometheus rule",
        )
