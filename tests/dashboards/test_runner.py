"""The runner's alerts and panels, under `promtool test rules`. Times are in minutes."""

import json
from dataclasses import dataclass, field

import yaml
from boards import filled, panel, words
from promtool import Case, verify

from support.prometheus import RULES
from tensorsoak.dashboards.rules import rules_yaml
from tensorsoak_loadgen.backtest.rules.files import load_rules

HOUR = 60
OUTCOMES = ("passed", "failed", "inconclusive", "not_applicable")
UNEXPECTED, QUIET = "RoundUnexpected", "RunnerQuiet"
JOB = "tensorsoak-runner"


@dataclass
class Runner:
    rounds: dict = field(default_factory=dict)
    """The outcome of each round that ends, by its minute."""
    slack: int = 20
    """A round is due so long after the one before it, or the start."""
    stop: int = 72 * HOUR

    def scrape(self, minute):
        ended = {end: outcome for end, outcome in self.rounds.items() if end <= minute}
        samples = {
            ("up", ""): 1,
            ("tensorsoak_next_round_due_timestamp_seconds", ""): 60
            * (max([0, *ended]) + self.slack),
            ("tensorsoak_rounds_stop_timestamp_seconds", ""): 60 * self.stop,
        }
        for outcome in OUTCOMES:
            ends = [end for end in ended if ended[end] == outcome]
            label = f'outcome="{outcome}"'
            samples["tensorsoak_rounds_total", f'scenario="a",policy="legacy",{label}'] = len(ends)
            samples["tensorsoak_last_round_end_timestamp_seconds", label] = 60 * max([0, *ends])
        return samples

    def seen(self, until, firing, *, start=0, down=(), gone=None, values=()):
        """Scrapes fail in the minutes `down`. From `gone` on, it is no target."""

        def at(minute):
            if minute < start or (gone is not None and minute >= gone):
                return {}
            return {("up", ""): 0} if minute in down else self.scrape(minute)

        by_second = {60 * minute: names for minute, names in firing.items()}
        return Case([at(minute) for minute in range(until + 1)], by_second, list(values))


def passing(until):
    return dict.fromkeys(range(10, until, 10), "passed")


def check(folder, cases, evaluate_every=60, whole=False):
    """Unless `whole`, without the trainers' groups, which take most of the time."""
    groups = yaml.safe_load(rules_yaml(scrape_interval=60))["groups"]
    (file := folder / "rules.yml").write_text(json.dumps({"groups": groups[0 if whole else -1 :]}))
    verify(folder, cases, every=60, evaluate_every=evaluate_every, rules=[file], job=JOB)


def test_an_unexpected_round_fires_for_an_hour_from_when_prometheus_first_sees_it(tmp_path):
    def failing(minute, outcome="failed"):
        return Runner(passing(200) | {minute: outcome})

    cases = {
        "the first round": failing(3).seen(70, {2: "", 3: UNEXPECTED, 62: UNEXPECTED, 64: ""}),
        "inconclusive": failing(15, "inconclusive").seen(80, {14: "", 15: UNEXPECTED, 76: ""}),
        "not applicable": failing(16, "not_applicable").seen(80, {}),
        "before the first scrape": failing(4).seen(140, {70: UNEXPECTED, 131: ""}, start=70),
        "just before a restart": failing(21).seen(90, {24: UNEXPECTED, 85: ""}, down=range(21, 24)),
        "again": Runner(passing(200) | {5: "failed", 85: "failed"}).seen(
            90, {5: UNEXPECTED, 84: "", 85: UNEXPECTED}
        ),
        "known before a restart": failing(6).seen(90, {6: UNEXPECTED, 84: ""}, down=range(80, 83)),
        "the last round": Runner({9: "failed"}, stop=9).seen(60, {60: UNEXPECTED}, gone=10),
    }
    check(tmp_path, cases)


def test_inconclusive_rounds_keep_it_firing_until_one_passes(tmp_path):
    runner = Runner({5: "inconclusive", 100: "passed"}, slack=2 * HOUR)
    check(tmp_path, {"a": runner.seen(101, {5: UNEXPECTED, 99: UNEXPECTED, 100: ""})})


def test_a_runner_that_hangs_or_dies_is_quiet_until_it_goes_on(tmp_path):
    steady = Runner(passing(200))
    cases = {
        "hangs": Runner({10: "passed", 50: "passed"}).seen(
            60, {30: "", 34: QUIET, 49: QUIET, 50: ""}, down=range(3, 60, 4)
        ),
        "hangs in its last round": Runner(stop=10).seen(60, {20: "", 23: QUIET, 60: QUIET}),
        "dies": steady.seen(60, {22: "", 26: QUIET, 49: QUIET, 50: ""}, down=range(20, 50)),
        "dies and leaves service discovery": steady.seen(60, {26: QUIET, 60: QUIET}, gone=20),
        "dies in its first minute": steady.seen(60, {7: QUIET, 60: QUIET}, gone=1),
        "dies, and its time runs out": Runner(stop=30).seen(60, {21: QUIET, 60: QUIET}, gone=15),
        "lives beside them": steady.seen(60, {}),
    }
    check(tmp_path, cases)


def test_nothing_fires_over_a_restart_or_after_a_planned_end(tmp_path):
    steady, ending = Runner(passing(200)), Runner(passing(30), slack=12, stop=29)
    cases = {
        "restarts": steady.seen(50, {}, down=range(20, 24)),
        "loses every fourth scrape": steady.seen(50, {}, down=range(3, 50, 4)),
        "finishes": ending.seen(50, {}, down=range(30, 51)),
        "finishes and leaves service discovery": ending.seen(50, {}, gone=30),
        "never was there": steady.seen(50, {}, down=range(51)),
    }
    check(tmp_path, cases, whole=True)


def test_a_runner_that_is_resumed_at_another_address_is_the_same_runner(tmp_path):
    runner, end = Runner(passing(200) | {5: "failed"}), 2 * HOUR
    cases = {
        "evicted": runner.seen(end, {5: UNEXPECTED, 70: ""}, gone=80),
        "resumed": runner.seen(end, {end: QUIET}, start=83, gone=end - 10),
    }
    check(tmp_path, cases)


def test_a_round_of_30_hours_is_no_hang_and_a_death_in_it_is_told_for_12_hours(tmp_path):
    runner, end = Runner({30 * HOUR: "passed"}, slack=31 * HOUR), 31 * HOUR
    firing = {10 * HOUR + 40: QUIET, 21 * HOUR + 40: QUIET, 22 * HOUR + 20: ""}
    cases = {"lives": runner.seen(end, {}), "dies": runner.seen(end, firing, gone=10 * HOUR)}
    check(tmp_path, cases, evaluate_every=10 * 60)


def test_the_panels_show_the_rounds_and_the_last_outcome(tmp_path):
    def shown(minute, title, value, line=0):
        found = panel("fleet", title)
        if isinstance(value, str):
            value = words(found["fieldConfig"]["defaults"])[value]
        return 60 * minute, found["targets"][line]["expr"], value

    values = [
        shown(1, "Last round", "None yet"),
        shown(1, "Since the last round", None),
        shown(2, "Last round", "Passed"),
        shown(3, "Last round", "Failed"),
        shown(4, "Last round", "Inconclusive"),
        shown(5, "Last round", "Not applicable"),
        shown(8, "Last round", "Passed"),
        shown(8, "Since the last round", 120),
        shown(8, "Next round due in", 18 * 60),
        *(shown(8, "Rounds by outcome", count, line) for line, count in enumerate([2, 1, 1, 1])),
        shown(8, "Rounds by scenario", 5),
        *(shown(8, "Alert timeline", 1, line) for line in (0, 1)),
    ]
    values = [(t, filled(e, "a"), value) for t, e, value in values]
    runner = Runner(dict(enumerate([*OUTCOMES, "passed"], start=2)))
    check(tmp_path, {"a": runner.seen(8, {8: UNEXPECTED}, values=values)})


def test_a_backtest_leaves_out_the_runners_alerts_and_no_other():
    *trainers, _ = yaml.safe_load(RULES.read_text())["groups"]
    names = [rule["alert"] for group in trainers for rule in group["rules"] if "alert" in rule]
    assert [alert.name for alert in load_rules([str(RULES)]).alerts] == names
