"""How a series goes on from a stretch in which it was measured."""

import numpy as np

from tensorsoak_judge.model import Floats, split_name

_COUNTERS = ("_total", "_bucket", "_count", "_sum")
_AMOUNTS = ("_bytes", "_tensors", "_instances", "_fds")
_PARTS = 4
# The service counts its own bytes exactly. Those of a process also move with its allocator.
_ALLOCATOR_NOISE_BYTES = 2**20


def is_counter(name: str) -> bool:
    return split_name(name)[0].endswith(_COUNTERS)


def is_amount(name: str) -> bool:
    """Whether it is a gauge of something that can leak."""
    return split_name(name)[0].endswith(_AMOUNTS)


def counter_slope(times: Floats, values: Floats) -> float:
    return max(0.0, float(np.nan_to_num((values[-1] - values[0]) / (times[-1] - times[0]))))


def growth_slope(name: str, times: Floats, values: Floats) -> float:
    """Zero unless it rises throughout: neither one step nor a sawtooth is growth."""
    parts = np.array_split(values, min(_PARTS, len(values)))
    minima = [part.min() for part in parts]
    is_exact = name.startswith("tensorsoak_") or not split_name(name)[0].endswith("_bytes")
    noise = 0 if is_exact else _ALLOCATOR_NOISE_BYTES
    if not (np.all(np.diff(minima) > 0) and minima[-1] > parts[0].max() + noise):
        return 0.0
    return float(np.polyfit(times - times[0], values, 1)[0])


def fluctuates(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).any() and (steps < 0).any())
