"""When a leak began, and how fast it is. Nothing here changes a verdict."""

from dataclasses import dataclass

import numpy as np

from tensorsoak_judge.model.recording import Floats
from tensorsoak_judge.verdict.envelope import BLOCKS, Envelope, deepest_fall, lasting_minimum
from tensorsoak_judge.verdict.growth import Segment
from tensorsoak_judge.verdict.trend import LAST_FIFTH, index_at

_GRID = 400
# Growth of less than this share of the whole is not yet the leak.
_TRACE = 0.02
# Steady growth has half of itself in its later half, and a warm-up has next to none.
_LATER_SHARE = 0.35
# Growth that stops for this share of the segment has paused.
_PAUSE = 0.05
# Earlier, steeper growth belongs to the leak if it adds this share to it.
_LEAST_ADDITION = 0.1
# A series that rises in this share of its blocks has not paused.
_MOSTLY = 0.8


@dataclass(frozen=True)
class Growth:
    onset: float
    amount: float
    """The envelope's last sample less its sample at the onset."""
    rate: float
    peak: float
    """The level that the peaks have reached by the end, which no single sample decides."""


def measure(segment: Segment) -> Growth:
    times, values = segment.times, segment.values
    at, levels = _envelope_samples(segment)
    grid = np.linspace(times[0], at[-1], _GRID)
    envelope = np.interp(grid, at, levels)
    since = times[0] + np.ptp(times) * _steady_since(segment.envelope)
    first = min(int(grid.searchsorted(since)), _GRID - 3)
    # The growth may begin with the tail of a warm-up, so later starts are tried too.
    fits = [_fit_hinge(grid, envelope, first + (_GRID - 3 - first) * n // 4) for n in range(3)]
    _, bend, rate = next(fit for fit in fits if fit[0] <= 2 * min(fits)[0] + _TRACE / 4)
    onset = grid[_extend_back(grid, envelope, bend, rate)]

    kept = lasting_minimum(values)
    start = kept[times.searchsorted(onset, "right") - 1]
    # A fitted line starts before a staircase's first step, and before a steep ramp that flattens.
    trace = _TRACE * (levels[-1] - start)
    moved = times[kept.searchsorted(start + trace, "right") - 1]
    if moved - onset > 1.5 * trace / rate:
        onset = moved
    # A cycle shows its envelope only in its troughs. Growth from the first trough began earlier.
    if onset - at[0] < _PAUSE * np.ptp(times) < at[0] - times[0] < np.diff(at).max(initial=0):
        onset = times[0]
    amount = levels[-1] - start
    if _grew_all_along(segment, onset, rate):
        onset, amount = times[0], kept[-1] - kept[0]
        rate = amount / np.ptp(times)
    recent = times >= onset + LAST_FIFTH * (times[-1] - onset)
    peak = np.quantile(values[recent] + rate * (times[-1] - times[recent]), 0.9)
    return Growth(float(onset), float(amount), float(rate), float(peak))


def _grew_all_along(segment: Segment, onset: float, rate: float) -> bool:
    """A fall that gives back only a part of a leak looks like a pause in the envelope."""
    before = segment.times < onset
    times, values = segment.times[before], segment.values[before]
    if len(times) < BLOCKS or deepest_fall(values) < _LEAST_ADDITION * np.ptp(values):
        return False
    rising = np.diff([np.median(part) for part in np.array_split(values, BLOCKS // 2)]) > 0
    slope = (segment.values[len(times) :].min() - values[0]) / np.ptp(times)
    return bool(rising.mean() > _MOSTLY and rate / 3 < slope < 2 * rate)


def _steady_since(envelope: Envelope) -> float:
    """The share of the segment after which the growth is no longer mostly at the front."""
    blocks, levels = envelope.blocks, envelope.levels
    later = levels[-1] - np.interp((blocks + blocks[-1]) / 2, blocks, levels)
    is_steady = (later >= _LATER_SHARE * (levels[-1] - levels)) & (later > 0)
    return float(blocks[is_steady.argmax()] / len(envelope.lows))


def _envelope_samples(segment: Segment) -> tuple[Floats, Floats]:
    """The samples that lie on the envelope, without a final rise that may yet be given back."""
    times, values, envelope = segment.times, segment.values, segment.envelope
    swing = max(deepest_fall(values[index_at(times, LAST_FIFTH) :]), envelope.swing)
    top = max(envelope.lows[envelope.blocks[-1]], values[-1] - swing)
    on_envelope = (values == lasting_minimum(values)) & (values <= top)
    return times[on_envelope], values[on_envelope]


def _fit_hinge(times: Floats, levels: Floats, first: int) -> tuple[float, int, float]:
    """Least squares of a level and then a line: its relative error, its bend and its slope."""
    times, levels = times[first:], levels[first:] - levels[first:].mean()
    ramps = np.maximum(times[None, :] - times[:-2, None], 0)
    ramps -= ramps.mean(axis=1, keepdims=True)
    products, squares = ramps @ levels, (ramps**2).sum(axis=1)
    bend = int(np.argmax(products / np.sqrt(squares)))
    slope = float(products[bend] / squares[bend])
    error = np.std(levels - slope * ramps[bend]) / np.ptp(levels) if slope > 0 else np.inf
    return float(error), first + bend, slope


def _extend_back(times: Floats, levels: Floats, bend: int, rate: float) -> int:
    """Moves the onset back over steeper growth that runs into the leak without a pause."""
    lead = (levels - rate / 2 * times)[bend::-1]
    paused = lead - np.minimum.accumulate(lead) > rate / 2 * _PAUSE * np.ptp(times)
    earliest = bend - int(lead[: paused.argmax() if paused.any() else None].argmin())
    adds = levels[bend] - levels[earliest] > _LEAST_ADDITION * (levels[-1] - levels[bend])
    return earliest if adds else bend
