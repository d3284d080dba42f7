"""Whether one segment, the stretch of a series between two restarts, still grows at its end."""

from dataclasses import dataclass

import numpy as np

from tensorsoak_judge.model.recording import Floats
from tensorsoak_judge.verdict.envelope import (
    BLOCKS,
    WARM_UP,
    Envelope,
    deepest_fall,
    find_envelope,
)
from tensorsoak_judge.verdict.findings import Verdict
from tensorsoak_judge.verdict.trend import (
    LAST_FIFTH,
    LAST_QUARTER,
    LAST_THIRD,
    LAST_TWO_FIFTHS,
    LATER_HALF,
    climbs,
    gain,
    index_at,
    late_rise,
    least_quarterly_rise,
    median_rise,
    repeated_gain,
)

# With fewer samples a flat series proves nothing, though a plain climb does.
MIN_SAMPLES, MIN_SAMPLES_OF_LEAK = 20, 6
# Shares of a segment: a long tooth of a sawtooth, one step, and one spell of load.
LONG_TOOTH, STEP_WIDTH, BURST_WIDTH = 0.05, 0.075, 0.1
# Growth is spread out if this share of it lies outside its steepest burst.
SPREAD = 0.3
# The shares of its average slope that a leak keeps after the warm-up, and at the end.
MIDDLE_SLOPE, FINAL_SLOPE = 0.5, 0.25
# Among few samples, a step counts if it is this share of the whole rise.
LEAST_STEP = 0.05
# A series that swings widely has an uncertain envelope, by this share of its deepest fall.
SWING_SHARE = 0.3
# Allocators take memory in steps of about one threshold, so a late rise must be this many.
LATE_RISE = 1.5


@dataclass(frozen=True)
class Segment:
    verdict: Verdict
    times: Floats
    values: Floats
    """The samples that the verdict rests on. For a runaway, they are only the last ones."""
    envelope: Envelope


def read_segment(
    times: Floats, values: Floats, threshold: float, end_is_guessed: bool = False
) -> Segment:
    # Under a slow sawtooth the envelope rests on few troughs, each sampled up to one step late.
    tooth = round(LONG_TOOTH * min(BLOCKS, len(times))) + 1
    envelope = find_envelope(times, values, threshold)
    usual_step = float(np.median(np.diff(values[len(values) // 2 :])))
    if tolerance := max(0.0, min(usual_step, float(envelope.falls[tooth]))):
        threshold += tolerance
        envelope = find_envelope(times, values, threshold)
    is_few = len(times) < MIN_SAMPLES
    grows = (
        _climbs_plainly(envelope, threshold) if is_few else _grows(envelope, threshold, tolerance)
    )
    # The fall that ends a burst can pass for a restart.
    may_be_a_burst = end_is_guessed and not _is_spread(envelope.troughs, WARM_UP)
    if grows and not may_be_a_burst and not _is_one_cycle(envelope, threshold):
        return Segment(Verdict.LEAK, times, values, envelope)
    if runaway := _runaway(times, values, threshold):
        return runaway
    is_open = is_few or grows or _may_still_grow(envelope, threshold, np.median(values[-3:]))
    return Segment(Verdict.INCONCLUSIVE if is_open else Verdict.CLEAN, times, values, envelope)


def _grows(envelope: Envelope, threshold: float, tolerance: float) -> bool:
    line = envelope.line
    is_spread = _is_spread(line, WARM_UP) or _is_spread(envelope.troughs, WARM_UP)
    goes_on = (
        (_keeps_its_slope(envelope) and is_spread)
        or _climbs_steadily(envelope, LAST_THIRD, threshold)
        # The last third of a staircase may hold only one step.
        or (
            _climbs_steadily(envelope, LAST_TWO_FIFTHS, threshold)
            and _is_spread(envelope.peaks, LAST_TWO_FIFTHS)
        )
    )
    # `climbs` asks for only a share of its threshold, so the tolerance is added once more.
    repeats = climbs(line, WARM_UP, threshold + tolerance, STEP_WIDTH)
    matters = gain(line, WARM_UP) > threshold
    return goes_on and repeats and matters and _is_higher(envelope, threshold)


def _keeps_its_slope(envelope: Envelope) -> bool:
    """Late growth must be a set share of all growth, so that small steps after a warm-up do not
    count."""
    troughs = envelope.troughs
    return all(
        gain(troughs, since) > share * (1 - since) * gain(troughs, 0)
        for since, share in ((WARM_UP, MIDDLE_SLOPE), (LAST_THIRD, FINAL_SLOPE))
    )


def _climbs_steadily(envelope: Envelope, since: float, threshold: float) -> bool:
    """Finds a leak that is small beside its warm-up: it never stops, and does not die away."""
    peaks = envelope.peaks
    dies_away = gain(peaks, LAST_QUARTER) <= FINAL_SLOPE * gain(peaks, LATER_HALF)
    return _band_climbs(envelope, since, threshold, STEP_WIDTH) and not dies_away


def _is_spread(curve: Floats, since: float) -> bool:
    return repeated_gain(curve, since, BURST_WIDTH) > SPREAD * gain(curve, since)


def _band_climbs(envelope: Envelope, since: float, threshold: float, step_width: float) -> bool:
    """Both the troughs and the peaks climb."""
    edges = envelope.troughs, envelope.peaks
    return all(climbs(edge, since, threshold, step_width) for edge in edges)


def _is_higher(envelope: Envelope, threshold: float) -> bool:
    """An envelope also rises when dips get shallower, so the median or the peaks must rise too."""
    return median_rise(envelope.lows) > threshold / 2 or _band_climbs(
        envelope, LATER_HALF, threshold, STEP_WIDTH
    )


def _is_one_cycle(envelope: Envelope, threshold: float) -> bool:
    """It fell slowly, and has only climbed back to where it began, as over one day's load."""
    is_back = envelope.lows[-1] - envelope.lows[0] < threshold + SWING_SHARE * envelope.swing
    return bool(is_back and envelope.blocks[0] >= len(envelope.lows) / 5)


def _climbs_plainly(envelope: Envelope, threshold: float) -> bool:
    """Few samples show a leak only if it rises again and again, up to the last of them."""
    steps = np.diff(envelope.lows)[1:]  # The first sample may be of a process that is starting up.
    if steps.min() > max(steps.mean() / 2, threshold / len(steps)):
        return True
    rises = np.diff(envelope.levels) > LEAST_STEP * np.ptp(envelope.levels)
    return bool(
        rises.sum() >= MIN_SAMPLES_OF_LEAK - 2
        and envelope.blocks[-1] >= LAST_FIFTH * len(envelope.lows) - 1
        and (_keeps_its_slope(envelope) or _climbs_steadily(envelope, LAST_TWO_FIFTHS, threshold))
        and repeated_gain(envelope.line, 0, STEP_WIDTH) >= threshold
    )


def _runaway(times: Floats, values: Floats, threshold: float) -> Segment | None:
    """Finds a day of calm and then a minute to the limit, by halving the end again and again."""
    first = index_at(times, LAST_FIFTH)
    while len(times) - first >= MIN_SAMPLES_OF_LEAK and first:
        # So brief a rise must dwarf all before it, or it may be a burst.
        least = max(threshold, np.abs(values[:first]).max() / 2, deepest_fall(values[:first]))
        if np.ptp(values[first:]) < least:
            break
        envelope = find_envelope(times[first:], values[first:], least)
        if _climbs_plainly(envelope, least):
            return Segment(Verdict.LEAK, times[first:], values[first:], envelope)
        first += (len(times) - first + 1) // 2
    return None


def _may_still_grow(envelope: Envelope, threshold: float, last: float) -> bool:
    """Any sign of growth that falls short of a leak. `last` is the level that it ends at."""
    line, blocks = envelope.line, len(envelope.lows)
    earlier_peak = envelope.highs[round(WARM_UP * blocks) : round(LAST_FIFTH * blocks)].max()
    rises = (
        repeated_gain(envelope.troughs, LATER_HALF, BURST_WIDTH),
        late_rise(envelope.lows),
        last - earlier_peak,
    )
    if max(rises) > LATE_RISE * (threshold + SWING_SHARE * envelope.swing):
        return True
    if _drifts_up(envelope, threshold):
        return True
    return _is_higher(envelope, threshold) and (
        _band_climbs(envelope, LAST_THIRD, threshold / 2, STEP_WIDTH)
        or _band_climbs(envelope, LAST_TWO_FIFTHS, threshold, 1 / BLOCKS)
        or (_keeps_its_slope(envelope) and gain(line, WARM_UP) > 2 * LATE_RISE * threshold)
        # Dips or swings can hide growth from the envelope, but not from whole quarters.
        or least_quarterly_rise(envelope.lows) > threshold
        # It grows in steps, and the next may not be due yet.
        or (
            gain(line, LATER_HALF) > SPREAD * gain(line, 0)
            and repeated_gain(line, 0, STEP_WIDTH) > threshold
        )
    )


def _drifts_up(envelope: Envelope, threshold: float) -> bool:
    """The least, mean and greatest value of a quarter all keep rising, whatever the swings."""
    quarters = np.array_split(np.column_stack([envelope.lows, envelope.highs]), 4)
    _, second, third, last = (np.array([one.min(), one.mean(), one.max()]) for one in quarters)
    return bool((last - second).min() > 2 * threshold and (last - third).min() > threshold / 2)
