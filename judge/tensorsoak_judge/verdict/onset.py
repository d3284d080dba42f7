"""When a leak began, and how fast it is. Nothing here changes a verdict."""

from dataclasses import dataclass

import numpy as np

from tensorsoak_judge.model.recording import Floats
from tensorsoak_judge.verdict.envelope import RECENT, STEP, Floor, lasting_minimum
from tensorsoak_judge.verdict.growth import Reading

_GRID = 400
# Growth of less than this share of the whole is not yet the leak.
_TRACE = 0.02
# Steady growth has half of itself in its later half, and a warm-up has next to none.
_LATER_SHARE = 0.35


@dataclass(frozen=True)
class Leak:
    onset: float
    amount: float
    """The floor's last sample less its sample at the onset."""
    rate: float
    peak: float
    """The level that the peaks have reached by the end, which no single sample decides."""


def measure(reading: Reading) -> Leak:
    times, values = reading.times, reading.values
    at, levels = _floor_samples(reading)
    grid = np.linspace(times[0], at[-1], _GRID)
    floor = np.interp(grid, at, levels)
    since = times[0] + np.ptp(times) * _steady_since(reading.floor)
    first = min(int(grid.searchsorted(since)), _GRID - 3)
    # The growth may begin with the tail of a warm-up, so later starts are tried too.
    fits = [_fit_hinge(grid, floor, first + (_GRID - 3 - first) * n // 4) for n in range(3)]
    _, bend, rate = next(fit for fit in fits if fit[0] <= 2 * min(fits)[0] + _TRACE / 4)
    onset = grid[_widen(grid, floor, bend, rate)]

    kept = lasting_minimum(values)
    start = kept[times.searchsorted(onset, "right") - 1]
    # A fitted line starts before a staircase's first step, and before a steep ramp that flattens.
    trace = _TRACE * (levels[-1] - start)
    moved = times[kept.searchsorted(start + trace, "right") - 1]
    if moved - onset > 1.5 * trace / rate:
        onset = moved
    # Under a cycle the floor shows only in the troughs, and growth from the first has no start.
    step = STEP * np.ptp(times)
    if onset - at[0] < step < at[0] - times[0] < np.diff(at).max(initial=0):
        onset = times[0]
    recent = times >= times[-1] - RECENT * (times[-1] - onset)
    peak = np.quantile(values[recent] + rate * (times[-1] - times[recent]), 0.9)
    return Leak(float(onset), float(levels[-1] - start), rate, float(peak))


def _steady_since(floor: Floor) -> float:
    """The share of the life after which the floor's growth is no longer mostly at the front."""
    blocks, levels = floor.blocks, floor.levels
    later = levels[-1] - np.interp((blocks + blocks[-1]) / 2, blocks, levels)
    is_steady = (later >= _LATER_SHARE * (levels[-1] - levels)) & (later > 0)
    return float(blocks[is_steady.argmax()] / len(floor.lows))


def _floor_samples(reading: Reading) -> tuple[Floats, Floats]:
    """The samples that lie on the floor, without a final rise that may yet be given back."""
    times, values, floor = reading.times, reading.values, reading.floor
    recent = values[times >= times[-1] - RECENT * np.ptp(times)]
    swing = max((np.maximum.accumulate(recent) - recent).max(), floor.falls[1])
    top = max(floor.lows[floor.blocks[-1]], values[-1] - swing)
    on_floor = (values == lasting_minimum(values)) & (values <= top)
    return times[on_floor], values[on_floor]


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


def _widen(times: Floats, levels: Floats, bend: int, rate: float) -> int:
    """Back over steeper growth that runs into the leak without a pause."""
    lead = (levels - rate / 2 * times)[bend::-1]
    paused = lead - np.minimum.accumulate(lead) > rate / 2 * STEP * np.ptp(times)
    earliest = bend - int(lead[: paused.argmax() if paused.any() else None].argmin())
    is_steeper = levels[bend] - levels[earliest] > RECENT / 2 * (levels[-1] - levels[bend])
    return earliest if is_steeper else bend
