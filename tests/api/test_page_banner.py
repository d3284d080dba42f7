"""The banner's decision, over a real simulation that the test steps on a clock of its own."""

import gc
import itertools
import random
import re

import pytest

from tensorsoak.api.banner import decide
from tensorsoak.api.banner_measures import Reading
from tensorsoak.api.fault_routes import arming
from tensorsoak.runtime.policy import Policy
from tensorsoak.training.settings import Settings
from tensorsoak.training.simulation import Simulation
from tensorsoak.training.words import duration, size

LEAKING = ["dropped_tensors", "ownerless_handles", "function_cache", "model_reload"]
HEALTHY, STOPPED = "Healthy: nothing has leaked", "The leak has stopped"
TICK_SECONDS = 0.5
IDS_PER_SECOND = 100  # as `watch` takes steps, of five IDs each, whatever rate is set


class Watched(Simulation):
    def __init__(self, **settings):
        super().__init__(Settings(**settings))
        self.now = 0.0
        self.readings = []

    def put(self, name, **parameters):
        arming(name, parameters)(self)

    def patch_to(self, policy):
        self.patch(Settings(policy=Policy(policy), rate=self.settings.rate), None)

    def banner(self):
        return decide([*self.readings, Reading(self.now, self.snapshot())])

    def watch(self, ticks=4, steps=10):
        """The headlines that were shown, in order, without repeats in a row."""
        headlines = []
        for _ in range(ticks):
            try:
                for _ in range(steps if self.state == "running" else 0):
                    self.run.step()
                self.run.log_incidents(self.events)
            except Exception as error:
                self.fail(error)
            self.now += TICK_SECONDS
            headlines.append(self.banner().headline)
            self.readings.append(Reading(self.now, self.snapshot()))
        return [headline for headline, _ in itertools.groupby(headlines)]


@pytest.fixture
def watched():
    made = []

    def make(**settings):
        made.append(Watched(**settings))
        return made[-1]

    gc.freeze()  # as the server does; it keeps the faults' collections quick
    yield make
    gc.unfreeze()
    for each in made:
        each.close()


@pytest.mark.parametrize("name", LEAKING)
def test_a_leak_is_named_then_stopped_and_only_a_reset_is_healthy(watched, name):
    run = watched()
    assert run.watch() == [HEALTHY]
    run.put(name)
    assert run.watch() == [f"Leaking: {name}"]
    run.disarm(name)
    assert run.banner().headline == STOPPED
    run.put(name, variant="fixed")
    assert run.watch(20) == [STOPPED]
    run.readings.clear()  # as when the leak is older than the history
    assert run.watch() == [STOPPED]
    run.reset()
    assert (run.banner().tone, run.banner().headline) == ("good", HEALTHY)


@pytest.mark.parametrize("name", LEAKING)
def test_a_faint_or_lumpy_leak_never_flips_the_banner(watched, name):
    run = watched()
    run.put(name, every_steps=100)
    assert run.watch(70, steps=5) == [f"Armed: {name} (broken)", f"Leaking: {name}"]


@pytest.mark.parametrize("policy", ["legacy", "pool"])
def test_cured_variants_are_healthy_throughout(watched, policy):
    run = watched(policy=Policy(policy))
    for name in [*LEAKING, "string_overrun"]:
        run.put(name, variant="fixed")
    run.put("stall", variant="fixed", steps_left=50)
    assert run.watch(30, steps=15) == [HEALTHY]
    for name in list(run.run.faults.armed):
        run.disarm(name)
    assert run.watch() == [HEALTHY]


def test_the_sawtooth_of_a_cure_does_not_hide_one_leaked_tensor(watched):
    run = watched()
    run.put("dropped_tensors", every_steps=10)
    run.watch(1, steps=10)
    run.put("dropped_tensors", variant="fixed")
    assert run.watch(40) == [STOPPED]
    assert "Leaked: 1 undisposed tensor." in run.banner().explanation


def test_finalizers_are_no_leak_until_their_collector_is_disarmed(watched):
    run = watched()
    run.put("dropped_tensors", variant="finalizer", collect_every_steps=100)
    assert run.watch(25) == ["Memory waits for the collector"]
    run.disarm("dropped_tensors")
    assert run.watch() == ["Memory was left uncollected"]


def test_a_cure_that_is_set_to_collect_too_late_is_not_healthy(watched):
    run = watched(memory_limit=2**23)
    run.put("dropped_tensors", variant="fixed", tensor_bytes=2**17, collect_at_bytes=2**22)
    assert run.watch(40) == [HEALTHY, "Memory waits for the collector"]


def test_a_patch_stops_the_rollover_at_once_and_a_later_leak_is_seen(watched):
    run = watched()
    run.watch()
    run.jump(ids_left=120)
    assert run.watch(8) == ["The wrap is coming", "Leaking: the rollover"]
    run.patch_to("fixed")
    assert run.banner().headline == STOPPED
    run.put("model_reload")
    assert run.watch() == ["Leaking: model_reload"]


def test_any_sequence_of_commands_gets_the_headline_of_a_simple_model(watched):
    for seed in range(4):
        choose = random.Random(seed).choice
        run, broken, has_leaked, next_negative_id = watched(), set(), False, -(2**31)
        for _ in range(25):
            name = choose(LEAKING)
            match choose(["break", "cure", "disarm", "disarm", "patch", "jump", "reset"]):
                case "break":
                    run.put(name, every_steps=choose([3, 10]))
                    broken.add(name)
                case "cure":
                    run.put(name, variant="fixed", every_steps=10)
                    broken.discard(name)
                case "disarm":
                    run.disarm(name)
                    broken.discard(name)
                case "patch":
                    run.patch_to(choose(["legacy", "workaround", "fixed"]))
                case "jump":
                    next_negative_id += 10**6  # always to unused IDs
                    run.jump(next_id=choose([next_negative_id, next_negative_id + 2**31]))
                case "reset":
                    run.reset()
                    broken, has_leaked = set(), False
            rolls_over = run.settings.policy == "legacy" and run.snapshot().next_id < 0
            causes = ["the rollover"] * rolls_over + sorted(broken)
            has_leaked |= bool(causes)
            calm = STOPPED if has_leaked else HEALTHY
            assert run.watch(2) == [f"Leaking: {', '.join(causes)}" if causes else calm], seed


@pytest.mark.parametrize("figure", ["logical", "native_bytes", "host_bytes", "function_instances"])
def test_growth_that_no_known_fault_explains_is_a_leak_too(watched, figure):
    start = watched().snapshot()
    readings = [
        Reading(tick, start._replace(step=tick, **{figure: getattr(start, figure) + tick * 2**21}))
        for tick in range(5)
    ]
    assert decide(readings).headline == "Leaking: cause unknown"


def test_the_forecast_of_a_lumpy_leak_counts_its_rests(watched):
    run = watched(memory_limit=50 * 2**20)
    run.put("ownerless_handles", every_steps=100, summary_bytes=2**20)
    run.watch(45)  # 1 MiB every 5 s, and four so far
    minutes = re.search(r"runs out in about ([\d.]+) min", run.banner().explanation)[1]
    assert float(minutes) == pytest.approx(46 * 5 / 60, rel=0.02)


def test_a_pause_and_a_stall_still_tell_of_a_leak_and_forecast_nothing(watched):
    run = watched()
    run.put("function_cache")
    run.watch()
    run.patch(run.settings, paused=True)
    assert run.watch(10) == ["Paused"]
    assert "8 function instances" in run.banner().explanation
    run.patch(run.settings, paused=False)
    assert run.banner().headline == "Leaking: function_cache"
    run.put("stall", steps_left=45)
    assert run.watch(12) == ["Leaking: function_cache", "Stalled: no steps are being taken"]
    assert "function instances" in run.banner().explanation
    assert not re.search("runs out|Expect", run.banner().explanation)
    run.disarm("stall")
    assert run.watch() == ["Leaking: function_cache"]


def test_the_rests_of_a_slow_rate_are_no_stall(watched):
    run = watched(rate=100)
    assert run.watch(10, steps=0) == [HEALTHY]
    assert run.watch(40, steps=0)[-1] == "Stalled: no steps are being taken"


@pytest.mark.parametrize("name", ["stall", "string_overrun"])
def test_damage_that_no_figure_shows_is_not_healthy(watched, name):
    run = watched()
    run.put(name)
    assert run.watch(4, steps=50) == [f"Armed: {name} (broken)"]


def test_workaround_is_warned_of_its_collision_and_the_failure_names_it(watched):
    run = watched(policy=Policy.WORKAROUND)
    run.jump(ids_left=10)
    assert run.watch() == [HEALTHY]
    assert f"In {duration(2**31 / IDS_PER_SECOND)} " in run.banner().explanation
    run.jump(next_id=-2 * IDS_PER_SECOND)
    assert run.banner().headline == "A collision is coming"
    assert run.banner().explanation.startswith("In 2 s ")
    run.jump(next_id=-100)
    assert re.fullmatch(r"Failed at step \d+: \w+, after a collision", run.watch(8)[-1])


@pytest.mark.parametrize("policy", ["legacy", "workaround"])
def test_a_second_wrap_is_warned_of_the_ids_that_the_first_one_leaked(watched, policy):
    run = watched()
    run.jump(ids_left=0)
    run.watch()
    run.patch_to("fixed")
    run.jump(ids_left=3 * IDS_PER_SECOND)
    assert run.banner().headline == STOPPED
    run.patch_to(policy)
    assert run.banner().headline == "A collision is coming"
    assert run.banner().explanation.startswith("In 3 s ")


def test_fixed_passes_zero_in_health(watched):
    run = watched(policy=Policy.FIXED)
    run.jump(next_id=-100)
    assert run.watch(8) == [HEALTHY]


def test_the_countdown_follows_the_measured_rate_through_a_pause_and_a_stall(watched):
    run = watched(rate=10**6)
    run.watch()
    run.jump(ids_left=20 * IDS_PER_SECOND)
    assert run.banner().explanation.startswith("In 20 s ")
    run.patch(run.settings, paused=True)
    run.watch(10)
    assert run.banner().seconds_until_wrap == 20
    run.patch(run.settings, paused=False)
    run.put("stall", steps_left=1)
    assert run.watch(6)[-1].startswith("Stalled")
    assert run.banner().seconds_until_wrap is None


def test_a_fault_that_fired_only_as_fixed_is_not_blamed_for_the_rollover(watched):
    run = watched()
    run.put("function_cache", variant="fixed")
    run.jump(ids_left=0)
    run.watch()
    run.put("function_cache", every_steps=10**9)
    assert run.watch() == ["Leaking: the rollover"]
    assert "Expect damage from function_cache" in run.banner().explanation


@pytest.mark.parametrize(
    ("variant", "cause"), [("broken", "dropped_tensors"), ("finalizer", "uncollected tensors")]
)
def test_the_cause_of_running_out_of_memory_is_named_even_once_disarmed(watched, variant, cause):
    run = watched(memory_limit=2**21)
    run.put("function_cache", variant="fixed")
    run.put("dropped_tensors", variant=variant, tensor_bytes=2**18)
    assert run.watch(6)[-1].endswith(f"out_of_memory, from {cause}")
    run.disarm("dropped_tensors")
    assert run.banner().headline.endswith(f"out_of_memory, from {cause}")


def test_a_failure_tells_what_the_host_holds(watched):
    run = watched(memory_limit=2**21)
    run.put("model_reload", every_steps=1)
    assert run.watch(6)[-1].endswith("out_of_memory, from model_reload")
    assert f"{size(run.snapshot().host_bytes)} on the host" in run.banner().explanation


@pytest.mark.parametrize(("ids", "headline"), [(2**31, "The wrap is coming"), (2**30, HEALTHY)])
def test_a_fast_forward_brings_the_wrap_nearer_by_the_ids_that_it_has_left(watched, ids, headline):
    run = watched()
    run.start_fast_forward(ids)
    assert run.banner().seconds_until_wrap is None
    for _ in range(3):
        run.run.fast_forward.advance(run.run.backend)
        assert run.watch(1) == [headline]
    pace = run.snapshot().fast_forward.done / (3 * TICK_SECONDS)
    expected = ids / pace + (2**31 - ids) / IDS_PER_SECOND
    assert run.banner().seconds_until_wrap == pytest.approx(expected, rel=0.01)


def test_numbers_are_written_as_on_the_rest_of_the_page():
    sizes = [size(count) for count in (12, 1023 * 2**10, 378 * 2**20, 2**30)]
    assert sizes == ["12 B", "0.999 MiB", "378 MiB", "1 GiB"]
    assert [duration(seconds) for seconds in (2.04, 90, 107374)] == ["2 s", "1.5 min", "29.8 h"]
