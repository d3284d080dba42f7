"""Shapes that look like the opposite of what they are."""

from dataclasses import replace

import numpy as np
import pytest
from benchmarks.processes import GROUPS, is_reversed_by_resampling, read_processes

import tensorsoak_judge
from support.processes import DATA
from support.verdicts import judge
from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.verdict.leaks import find_leak
from tensorsoak_judge.verdict.thresholds import Thresholds

MIB = 2**20
X = np.linspace(0, 1, 1200)
HOURS = 30 * 3600 * X


def memory(mebibytes, name="rss", times=HOURS, **more):
    noise = np.random.default_rng(0).normal(0, 0.3, len(times))
    values, more = MIB * (mebibytes + noise), {"is_collected": name == "heap"} | more
    return Series(name, times, values, Role.MEMORY, Unit.BYTES, **more)


COLLECTIONS = np.cumsum(np.random.default_rng(1).uniform(0.005, 0.08, 60))
GARBAGE = 4000 * (X - np.r_[0, COLLECTIONS][COLLECTIONS.searchsorted(X)])
LEAKS = {
    "a loop of out-of-memory restarts": memory(150 + 900 * ((5.3 * X + 0.4) % 1)),
    "such a loop after a slow first start": memory(
        np.minimum(20 + 3000 * X, 60 + 160 * (4.6 * X % 1))
    ),
    "the incident": memory(170 + 8000 * np.where(abs(X - 0.895) < 0.005, (X - 0.89) * 100, 0)),
    "rising troughs under an irregular collector": memory(200 + 150 * X + GARBAGE, "heap"),
    "a leak under two deep collections": memory(200 + 50 * X + 150 * (X % 0.4), "heap"),
    "a faint leak under a cycle that the blocks alias": memory(
        550 + 45 * np.sin(2 * np.pi * 10 * X) + 30 * X
    ),
    "stairs after a large warm-up": memory(
        np.minimum(10 + 300 * X, 74) + 8.0 * np.searchsorted([0.44, 0.64, 0.84], X)
    ),
    "a leak that is freed as the process exits": memory(50 + 400 * X * np.minimum(1, 50 - 50 * X)),
}
NO_LEAKS = {
    "a warm-up and one small later step": memory(100 + 300 * np.minimum(X, 0.3) + 9 * (X > 0.8)),
    "a run that ends inside its earlier range": memory(np.interp(X, [0, 0.6, 1], [500, 300, 420])),
    "an irregular collector": memory(200 + GARBAGE, "heap"),
    "a warm-up and one slow step": memory(np.interp(X, [0, 0.1, 0.7, 0.79], [20, 100, 100, 124])),
    "a large warm-up that dies away": memory(2000 - 1800 * np.exp(-X / 0.15)),
    "a long tooth after a calm start": memory(200 + 3000 * (np.maximum(X - 0.3, 0) % 0.24), "heap"),
    "a warm-up and a staircase of small sequels": memory(
        np.minimum(30 + 1400 * X, 240) + 9.0 * np.searchsorted([0.45, 0.6, 0.85], X)
    ),
    "less growth than the threshold, all of it late": memory(300 + 8 * np.maximum(X - 0.5, 0)),
    "a burst whose end looks like a restart": memory(
        np.where(X < 0.6, np.interp(X, [0, 0.5, 0.51, 0.6], [40, 52, 120, 122]), 42)
    ),
    "a small step, then a busy spell that is not given back": memory(
        np.interp(X, [0, 0.1, 0.45, 0.47, 0.75, 0.81], [20, 70, 70, 79, 79, 120])
    ),
    "a slow warm-up, to where a slightly shorter life settled": memory(
        np.where(X < 0.47, np.minimum(10 + 400 * X, 60), 10 + 94 * (X - 0.47))
    ),
    "dips that get shallower": memory(100 - (50 - 45 * X) * (8 * X % 1 > 0.7) - 80 * (X < 0.02)),
} | {
    f"{days} daily cycles from {hour} h": memory(
        600 + 80 * np.sin(2 * np.pi * (days * X + hour / 24))
    )
    for days in (1, 2)
    for hour in range(0, 24, 3)
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_in_disguise_is_found(name):
    assert find_leak(LEAKS[name]).verdict == "leak"


@pytest.mark.parametrize("name", NO_LEAKS)
def test_a_look_alike_is_no_leak(name):
    assert find_leak(NO_LEAKS[name]).verdict != "leak"


@pytest.mark.parametrize("share", [0.02, 0.05, 0.08, 0.1, 0.12, 0.15, 0.2, 0.3])
def test_a_climb_to_a_restart_is_a_leak_whatever_share_of_the_life_it_takes(share):
    climb = np.clip(X / 0.7 - 1 + share, 0, None) / share
    assert find_leak(memory(170 + 2000 * climb * (X < 0.7))).verdict == "leak"


@pytest.mark.parametrize("last", [0.52, 0.6, 0.7, 0.75, 0.8])
def test_a_buffer_is_not_clean_between_its_doublings(last):
    buffer = 2 ** np.floor(np.log2(X / last + 0.001) + 6)
    assert find_leak(memory(20 + buffer)).verdict != "clean"


def test_a_rising_heap_is_not_clean_because_its_highest_tooth_came_early():
    troughs = [3, 11, 15, 37, 20, 31, 27, 58, 35, 45, 53, 65, 85, 74, 86, 108, 174, 222, 95, 110]
    troughs += [145, 188, 104, 117, 129, 124, 133, 141, 149, 155, 201, 159, 181, 205, 164, 122]
    troughs += [152, 134, 142, 151]
    heap = np.take(troughs, (40 * X).astype(int), mode="clip") + 100.0 * (160 * X % 1)
    assert find_leak(memory(heap, "heap")).verdict != "clean"


def test_a_climb_is_not_clean_for_a_dip_in_its_last_fifth():
    lows = [14, 51, 53, 53, 55, 65, 52, 60, 60, 65, 65, 65, 70, 70, 64, 69, 73, 82, 83, 72, 68, 79]
    lows += [87, 87, 87, 96, 92, 95, 95, 95, 98, 105, 105, 105, 90, 95, 91, 95, 102, 90]
    resident = np.take(lows, (40 * X).astype(int), mode="clip") + 45.0 * (abs(X - 0.66) < 0.005)
    assert find_leak(memory(resident)).verdict != "clean"


def test_a_slow_climb_between_deep_dips_is_not_clean():
    dips = 300 * ((abs(X - 0.4) < 0.05) | (abs(X - 0.92) < 0.05))
    assert find_leak(memory(2200 + 100 * X - dips)).verdict != "clean"


@pytest.mark.parametrize("hour", range(0, 24, 3))
def test_a_leak_far_smaller_than_the_daily_cycle_is_found_in_four_days(hour):
    cycle = 40 * np.sin(2 * np.pi * (4 * X + hour / 24))
    assert find_leak(memory(300 + cycle + 14 * X)).verdict == "leak"


def test_a_climb_that_ends_pinned_at_the_limit_has_not_levelled_off():
    pinned = memory(np.minimum(200 + 2000 * X, 1020))
    found = find_leak(pinned, Thresholds(limit=1024 * MIB))
    assert (found.verdict, found.seconds_to_limit) == ("leak", 0)
    assert find_leak(memory(1020 + 0 * X), Thresholds(limit=1024 * MIB)).verdict == "inconclusive"


def test_memory_that_is_all_zero_was_not_measured():
    zeros = Series("rss", HOURS, 0 * X, Role.MEMORY, Unit.BYTES)
    assert judge([zeros]).verdict == "inconclusive"
    assert judge([replace(zeros, name="swap"), memory(100 + 0 * X)]).verdict == "clean"


@pytest.mark.parametrize("rows", [6, 9, 15, 19])
def test_a_short_table_shows_a_plain_leak_and_never_health(rows):
    times = 60.0 * np.arange(rows)
    assert find_leak(memory(200 + 30 * np.arange(rows), times=times)).verdict == "leak"
    started = np.where(times > 0, 200 + 10 * np.arange(rows), 50)
    assert find_leak(memory(started, times=times)).verdict == "leak"
    assert find_leak(memory(200 + 90 * (times > 100), times=times)).verdict == "inconclusive"


def test_a_pod_that_is_long_gone_has_no_time_to_the_limit():
    gone, here = (
        memory(100 + 900 * X, target="a").between(0, 50_000),
        memory(100 + 900 * X, target="b"),
    )
    left = [found.seconds_to_limit for found in judge([gone, here], Thresholds(limit=2**31)).series]
    assert left == [None, pytest.approx(1048 / 900 * 30 * 3600, rel=0.02)]


def test_a_steep_ramp_that_turns_into_a_slow_leak_is_counted_from_its_start():
    found = find_leak(memory(70 + np.interp(X, [0.15, 0.26, 1], [0, 27, 61])))
    assert found.onset == pytest.approx(0.15 * HOURS[-1], rel=0.1)
    assert float(found.reason.split()[2]) == pytest.approx(61, abs=2)


@pytest.mark.parametrize(
    ("name", "verdicts"),
    [("ramp_then_flat", ["clean"]), ("one_daily_cycle", ["clean", "inconclusive"])],
)
def test_a_file_that_ends_level_is_no_leak(name, verdicts):
    assert tensorsoak_judge.judge(DATA / f"inputs/{name}.csv").verdict in verdicts


def test_a_last_scrape_of_zero_does_not_move_the_limit_away():
    (found,) = tensorsoak_judge.judge(DATA / "inputs/last_scrape_zero.csv", limit="2GiB").series
    assert found.seconds_to_limit == pytest.approx(24 * 3600, rel=0.1)


@pytest.mark.parametrize(
    ("policy", "outlook"),
    [
        ("legacy", "wraps in 50 s, and under legacy"),
        ("fixed", "harmless"),
        ("workaround", "IDs in use in 29 h 50 min"),
    ],
)
def test_a_counter_gets_its_forecast_and_the_verdict_stays(policy, outlook):
    times = np.arange(60.0)
    left = np.where(times < 9, 2e9, 20_000 * (109 - times))
    counter = [
        Series("tensorsoak_next_id", times, 2**31 - left, Role.NEXT_ID),
        Series("tensorsoak_ids_until_wrap", times, left, Role.IDS_LEFT),
        Series(f'tensorsoak_info{{policy="{policy}"}}', times, 1 + 0 * times, Role.POLICY),
    ]
    judgement = judge([memory(100 + 0 * times, times=times), *counter])
    (forecast,) = judgement.forecasts
    assert (judgement.verdict, forecast.seconds_to_wrap) == ("clean", pytest.approx(50))
    assert outlook in forecast.text


def test_a_64_bit_counter_is_not_forecast_in_days():
    times = np.arange(60.0)
    left = Series("tensorsoak_ids_until_wrap", times, 2.0**63 - 20_480 * times, Role.IDS_LEFT)
    (forecast,) = judge([memory(100 + 0 * times, times=times), left]).forecasts
    assert forecast.text.endswith("wraps in over a century")


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_real_processes_are_judged_no_worse_than_the_docs_say():
    recorded = read_processes()
    verdicts = {one.name: find_leak(one.series).verdict for one in recorded}

    def count(group, verdict):
        return sum(verdicts[one.name] == verdict for one in filter(GROUPS[group], recorded))

    assert count("Visible leaks", "leak") >= 349
    assert count("Visible leaks", "clean") <= 3
    assert count("Healthy and settled", "leak") <= 4
    assert count("Healthy and settled", "clean") >= 349
    assert count("All healthy", "leak") <= 62
    assert [one.name for one in recorded if is_reversed_by_resampling(one.series)] == []
