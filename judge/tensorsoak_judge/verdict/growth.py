"""Reading one life of a process: is its floor still growing at the end?"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from tensorsoak_judge.verdict.floor import Floor, find_floor
from tensorsoak_judge.verdict.points import Points
from tensorsoak_judge.verdict.shape import STEPPED_BY, Shape, fit_shape

# Shares of the run. Growth that ended by the first is over; by the second, it is too soon to say.
LEVELLED_BY = 0.63
PAUSED_BY = 0.8
SHORTEST_LEAK = 0.08
MIN_STAIRS = 3
MIN_RUNAWAY_SAMPLES = 5


class Course(Enum):
    FLAT = auto()
    LEVELLED = auto()
    RAMP = auto()
    STAIRS = auto()
    RECENT_RISE = auto()
    RECENT_HALT = auto()


_LEAKING = (Course.RAMP, Course.STAIRS)


class Reading(NamedTuple):
    course: Course
    amount: float
    since: float
    """As a share of the life."""


@dataclass(frozen=True)
class Growth:
    course: Course
    amount: float
    """Since the onset for a leak, and otherwise in all."""
    since: float
    """When the growth began, or for a floor that levelled, when it ended."""
    rate: float
    final_level: float
    resolution: float
    """The least growth that stands out of this floor's noise."""

    @property
    def leaks(self) -> bool:
        return self.course in _LEAKING


def read_growth(samples: Points, min_growth: float, share_of_run: float = 1.0) -> Growth:
    floor = find_floor(samples, min_growth)
    start, span = float(samples.times[0]), samples.span
    noise = max(floor.noise, min_growth / 10)
    shape = fit_shape(
        (floor.points.times - start) / span,
        floor.points.values,
        noise,
        floor.may_step,
        share_of_run,
    )
    resolution = max(min_growth, 2.5 * max(floor.noise, float(shape.residual.std())))
    course, amount, since = _course(shape, floor, resolution)
    smooth = len(floor.excursions) < 2
    if course is Course.RAMP and share_of_run < 1 and smooth and _is_slowing(shape):
        # A short life may end before its warm-up does.
        course, amount, since = Course.LEVELLED, float(np.ptp(shape.fitted)), 1.0
    final_level = float(shape.fitted[-1])
    if course not in _LEAKING and (runaway := _runaway(samples, resolution)):
        (course, amount, since), final_level = runaway, float(samples.values[-1])
    rate = amount / ((1 - since) * span) if course in _LEAKING else 0.0
    return Growth(course, amount, start + since * span, rate, final_level, resolution)


def _course(shape: Shape, floor: Floor, resolution: float) -> Reading:
    return (
        _ramp(shape, resolution)
        or _stairs(shape, resolution)
        or _late_rise(shape, floor, resolution)
        or _rest(shape, resolution)
    )


def _runaway(samples: Points, resolution: float) -> Reading | None:
    """A final climb that is too brief for the floor to show, and tops all that came before.

    A rollover is one: a day of calm, then a minute to the memory limit.
    """
    before = samples.values[samples.times <= samples.times[-1] - SHORTEST_LEAK * samples.span]
    excess = float(samples.values[-3:].min() - before.max())
    if excess < 2 * resolution:
        return None
    climb = samples[np.flatnonzero(samples.values <= before.max())[-1] :]
    amount = float(climb.values[-1] - np.median(before[-len(before) // 20 :]))
    seconds = climb.span * max(1, amount / float(climb.values[-1] - climb.values[0]))
    steady = len(climb) >= MIN_RUNAWAY_SAMPLES and _is_gradual(climb)
    beyond_any_burst = excess > max(2 * np.ptp(before), before.max() / 2)
    course = Course.RAMP if steady and beyond_any_burst else Course.RECENT_RISE
    return Reading(course, amount, max(0.0, 1 - seconds / samples.span))


def _late_rise(shape: Shape, floor: Floor, resolution: float) -> Reading | None:
    """A rise at the end that is unlike the excursions before it."""
    tallest, seen_until = floor.tallest_excursion, float(shape.at[-1])
    surge = float(floor.beyond.values[-1] - floor.beyond.values[0])
    outgrown = surge > 1.3 * tallest + resolution
    if outgrown and seen_until < 1 - 2 * SHORTEST_LEAK and _is_gradual(floor.beyond):
        return Reading(Course.RAMP, surge - tallest / 2, seen_until)
    longest = max((excursion.seconds for excursion in floor.excursions), default=0.0)
    overdue = seen_until < STEPPED_BY and floor.beyond.span > 1.2 * longest
    never_back = overdue and floor.beyond.values[1:].min() > floor.beyond.values[0] + resolution / 2
    if surge > max(2 * resolution, 0 if never_back else 3 * tallest):
        return Reading(Course.RECENT_RISE, surge, seen_until)
    unlike_a_burst = max(resolution, 1.5 * tallest)
    for step in shape.steps:
        if step.at > PAUSED_BY and step.height > unlike_a_burst:
            return Reading(Course.RECENT_RISE, step.height, step.at)
    if (climb := shape.trend_between(1 - SHORTEST_LEAK, 1)) > unlike_a_burst:
        return Reading(Course.RECENT_RISE, climb, 1 - SHORTEST_LEAK)
    return None


def _rest(shape: Shape, resolution: float) -> Reading:
    """How a floor that no longer grows came to be where it is."""
    rise = float(shape.fitted[-1] - shape.fitted.min())
    if rise < resolution:
        return Reading(Course.FLAT, rise, 0.0)
    settled = float(shape.at[np.argmax(shape.fitted >= shape.fitted[-1] - 0.05 * rise)])
    recent = shape.trend_between(LEVELLED_BY, 1 - SHORTEST_LEAK) > resolution
    return Reading(Course.RECENT_HALT if recent else Course.LEVELLED, rise, settled)


def _is_gradual(climb: Points) -> bool:
    share = (climb.times - climb.times[0]) / climb.span
    risen = (climb.values - climb.values[0]) / (climb.values[-1] - climb.values[0])
    return bool(np.abs(risen - share).max() < 0.3)


def _is_slowing(shape: Shape) -> bool:
    smooth = np.interp(
        shape.at[-1] * np.array([0.55, 0.7, 0.85, 1]), shape.at, shape.trend + shape.warm_up
    )
    first, second, third = np.diff(smooth)
    return bool(third < 0.75 * second and third < 0.55 * first)


def _ramp(shape: Shape, resolution: float) -> Reading | None:
    """A slope that lasts to the end."""
    end = float(shape.at[-1])
    onset = _ramp_onset(shape)
    if onset is None or onset > min(1 - SHORTEST_LEAK, end - SHORTEST_LEAK / 2):
        return None
    amount = shape.trend_between(onset, end)
    steps = [step.height for step in shape.steps if step.at > onset]
    # Several steps on the slope are part of the leak. One alone is an event of its own.
    rises = sorted(height for height in steps if height > 0)
    amount += sum(rises if len(rises) >= MIN_STAIRS else rises[:-1])
    # Falls take back what the slope added, except for one in a long climb: a small restart.
    falls = [height for height in steps if height < 0]
    if len(falls) > 1 or amount < 1.6 * resolution or onset > 0.3:
        amount += sum(falls)
    # The floor is seen from its first trough to its last, and the leak went on beyond both.
    rate = amount / (end - onset)
    onset = onset if onset > shape.at[0] else 0.0
    amount = rate * (1 - onset)
    return Reading(Course.RAMP, amount, onset) if amount >= resolution else None


def _ramp_onset(shape: Shape) -> float | None:
    """Walks back through the bends, for as long as the slope is of the same order."""
    end = float(shape.at[-1])
    recent = min(PAUSED_BY, end - SHORTEST_LEAK)
    rate = shape.trend_between(recent, end) / (end - recent)
    if rate <= 0:
        return None
    knots = [float(shape.at[0]), *shape.bends]
    onset = max((knot for knot in knots if knot <= recent), default=knots[0])
    if shape.trend_between(onset, recent) <= 0.2 * rate * (recent - onset):
        onset = min((knot for knot in knots if knot > recent), default=recent)
    for knot in reversed([knot for knot in knots if knot < onset]):
        if not rate / 3 < shape.trend_between(knot, onset) / (onset - knot) < 3 * rate:
            break
        onset = knot
    return onset


def _stairs(shape: Shape, resolution: float) -> Reading | None:
    """Steps that keep coming."""
    late = [step.height for step in shape.steps if step.at > 0.5 and step.height > 0]
    if sum(late) < resolution / 2:
        return None
    stairs = [step for step in shape.steps if step.height > np.median(late) / 4]
    times = [step.at for step in stairs]
    # Two will do if both are late. An early one may be the end of a warm-up.
    if len(stairs) < (2 if times[0] >= 0.5 and times[-1] >= STEPPED_BY else MIN_STAIRS):
        return None
    overdue = 1 - times[-1] > max(1.3 * float(np.diff(times).max()), 1 - STEPPED_BY)
    if overdue or times[-1] < LEVELLED_BY:
        return None
    kept = shape.fitted[-1] - np.interp(times[0], shape.at, shape.fitted)
    amount = sum(step.height for step in stairs)
    if min(amount, 2 * kept) < resolution:
        return None
    tread = (times[-1] - times[0]) / (len(stairs) - 1)
    rate = amount / len(stairs) / tread
    return Reading(Course.STAIRS, rate * (1 - times[0]), times[0])
