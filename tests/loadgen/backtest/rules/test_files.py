"""Rule files as teams keep them, and their mistakes."""

from textwrap import indent

import pytest

from support.tools import require
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_loadgen.backtest.rules.files import load_rules, parse_rules
from tensorsoak_loadgen.backtest.rules.promtool import Promtool

PLAIN = """\
groups:
  - name: ours
    interval: 1m
    labels: {team: ml}
    rules:
      - alert: Down
        expr: up == 0
        for: 1h30m
        labels: &paged {page: no, tier: 010}
      - alert: Gone
        expr: absent(up)
        for: 0m
        labels: {<<: *paged, team: ops}
"""
MANIFESTS = """\
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
spec:
  groups:
    - {name: same, rules: [{alert: First, expr: up == 0}]}
---
kind: ServiceMonitor
---
kind: List
items:
  - kind: PrometheusRule
    spec:
      groups:
        - {name: same, rules: [{record: "a:b", expr: 1}, {alert: Second, expr: up == 0}]}
---
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_plain_file_is_read_as_prometheus_reads_it(tmp_path, encoding):
    (path := tmp_path / "rules.yml").write_text(PLAIN, encoding, newline="\r\n")
    down, gone = load_rules([str(path)]).rules
    assert (down.for_seconds, down.group.interval, down.line) == (5400, 60, 7)
    assert down.labels == {"team": "ml", "page": "no", "tier": "010"}
    assert (gone.for_seconds, gone.labels) == (0, down.labels | {"team": "ops"})


def test_a_file_may_hold_several_manifests_and_others_beside_them():
    found = parse_rules(MANIFESTS, "all.yaml")
    assert [(rule.name, rule.line) for rule in found.alerts] == [("First", 5), ("Second", 14)]
    assert found.notes == ["all.yaml: only rules are read, not its ServiceMonitor"]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("for: 1h30m", "fro: 1h30m", "line 8: unknown key 'fro'; did you mean 'for'"),
        ("for: 1h30m", "for: 5 minutes", "line 8: `for` must be a duration"),
        ("for: 1h30m", "for: 300", "line 8: `for` must be a duration"),
        ("for: 1h30m", "for: h", "line 8: `for` must be a duration"),
        ("for: 1h30m", "expr: up", "line 8: the key 'expr' is given twice"),
        ("        expr: absent(up)\n", "", "line 10: a rule needs an `expr`"),
        ("- alert: Gone", "- alert: Gone\n        record: a:b", "line 10: a rule needs either"),
        ("        for: 0m", "\tfor: 0m", "line 12: not valid YAML"),
        ("team: ops", "team: {{ $labels.team }}", "line 13: text that starts with {{ needs quotes"),
        (
            "      - alert: Gone",
            "  - name: ours\n    rules:\n      - alert: Gone",
            "line 10: .*second group",
        ),
        ("groups:", "group:", "line 1: unknown key 'group'"),
        ("up == 0", "rate(up) == 0", "line 7: Down: .*expected type range vector"),
        ("absent(up)", "absent(up", "line 11: Gone: .*parse error"),
        ("team: ops", "team: '{{ nonsense }}'", "line 11: Gone: .*nonsense"),
    ],
)
def test_a_broken_file_is_named_with_its_line(right, wrong, message):
    require("promtool")
    with pytest.raises(BadInputError, match=f"^ours.yml, {message}"), Promtool(print) as promtool:
        promtool.check(parse_rules(PLAIN.replace(right, wrong), "ours.yml").rules)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no rule groups"), ("groups: [{name: a, rules: [{record: a, expr: up}]}]", "no alert")],
)
def test_a_file_with_nothing_to_test_is_refused(tmp_path, text, message):
    (path := tmp_path / "rules.yml").write_text(text)
    with pytest.raises(BadInputError, match=message):
        load_rules([str(path)])


GROUPS = "groups:\n  - name: ours\n    rules:\n      - alert: Down\n        expr: up == 0\n"


@pytest.mark.parametrize(
    "text",
    [
        "kind: ConfigMap\ndata:\n  other.txt: hello\n  ours.yml: |\n" + indent(GROUPS, "    "),
        "additionalPrometheusRulesMap:\n  ours:\n" + indent(GROUPS, "    "),
        "kind: HelmRelease\nspec:\n  values:\n    serverFiles:\n      a.yml:\n"
        + indent(GROUPS, " " * 8),
        "kind: VMRule\nspec:\n" + indent(GROUPS + "    concurrency: 2\n", "  "),
        "prometheusRule:\n  enabled: true\n  rules:\n    - alert: Down\n      expr: up == 0\n",
        "kind: Application\nvalues: |\n  extra:\n" + indent(GROUPS, "    "),
        "kind: Role\nrules: [{verbs: [get]}]\ngroups: [admins]\n---\n" + GROUPS,
    ],
    ids=["ConfigMap", "values", "HelmRelease", "VMRule", "a bare list", "Argo CD", "beside RBAC"],
)
def test_rules_are_found_wherever_they_are_kept_and_keep_their_line(text):
    (rule,) = parse_rules(text, "ours.yml").rules
    assert rule.name == "Down"
    assert text.splitlines()[rule.line - 1].strip() == "expr: up == 0"


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ("---\n" + GROUPS, "only the first YAML document"),
        ("---\nchart:\n  enabled: false\n" + indent(GROUPS, "  "), "enabled: false"),
    ],
)
def test_rules_that_prometheus_would_never_load_are_left_out_with_a_note(more, reason):
    found = parse_rules(GROUPS + more, "ours.yml")
    assert [rule.line for rule in found.rules] == [5]
    assert reason in found.notes[0]


def test_a_grafana_managed_export_is_refused_by_name():
    rule = "{uid: a, title: Down, condition: C, data: [{refId: A, model: {expr: up}}]}"
    with pytest.raises(BadInputError, match="Grafana-managed"):
        parse_rules(f"apiVersion: 1\ngroups: [{{orgId: 1, name: a, rules: [{rule}]}}]", "ours.yml")


def test_tabs_are_read_where_prometheus_reads_them():
    text = '{\n\t"groups": [{"name": "a", "rules": [\n\t\t{"alert": "A", "expr": "up"}]}]\n}'
    assert parse_rules(text, "rules.json").alerts[0].line == 3
    text = "groups:\n- name: a\n  rules:\n  - {alert: A, expr: up}\t# why\n  interval:\t1m\n"
    assert parse_rules(text, "rules.yml").alerts[0].group.interval == 60


def test_deep_nesting_is_refused():
    with pytest.raises(BadInputError, match=r"nested too deeply|nesting depth"):
        parse_rules("[" * 100_000, "rules.yml")
