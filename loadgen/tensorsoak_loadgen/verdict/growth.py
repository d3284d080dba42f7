"""Reading one life of a process: is its floor still growing at the end?"""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from tensorsoak_loadgen.verdict.floor import Floor, Points, find_floor
from tensorsoak_loadgen.verdict.shape import STEPPED_BY, Shape, fit_shape

# Shares of the run. Growth that ended by the first is over; by the second, it is too soon to say.
LEVELLED_BY = 0.63
PAUSED_BY = 0.8
SHORTEST_LEAK = 0.08
MIN_STAIRS = 3


class Course(Enum):
    FLAT = auto()
    LEVELLED = auto()
    RAMP = auto()
    STAIRS = auto()
    RECENT_RISE = auto()
    RECENT_HALT = auto()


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
        return self.course in (Course.RAMP, Course.STAIRS)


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
    if course is Course.RAMP and share_of_run < 1 and _is_slowing(shape):
        # A short life may end before its warm-up does.
        course, amount, since = Course.LEVELLED, float(np.ptp(shape.fitted)), 1.0
    leaks = course in (Course.RAMP, Course.STAIRS)
    rate = amount / ((1 - since) * span) if leaks else 0.0
    return Growth(course, amount, start + since * span, rate, float(shape.fitted[-1]), resolution)


def _course(shape: Shape, floor: Floor, resolution: float) -> tuple[Course, float, float]:
    if leak := _ramp(shape, resolution):
        return Course.RAMP, *leak
    if leak := _stairs(shape, resolution):
        return Course.STAIRS, *leak
    rise = float(shape.fitted[-1] - shape.fitted.min())
    tallest = max((excursion.height for excursion in floor.excursions), default=0.0)
    if floor.final_surge > max(2 * resolution, 3 * tallest):
        return Course.RECENT_RISE, floor.final_surge, float(shape.at[-1])
    for step in shape.steps:
        if step.at > PAUSED_BY and step.height > max(resolution, 1.5 * tallest):
            return Course.RECENT_RISE, step.height, step.at
    if rise < resolution:
        return Course.FLAT, rise, 0.0
    settled = float(shape.at[np.argmax(shape.fitted >= shape.fitted[-1] - 0.05 * rise)])
    if shape.trend_between(LEVELLED_BY, 1) > resolution:
        late = shape.trend_between(1 - SHORTEST_LEAK, 1) > resolution / 2
        if not late:
            return Course.RECENT_HALT, rise, settled
        if rise > 1.5 * tallest:
            return Course.RECENT_RISE, rise, 1 - SHORTEST_LEAK
    return Course.LEVELLED, rise, settled


def _is_slowing(shape: Shape) -> bool:
    smooth = np.interp(
        shape.at[-1] * np.array([0.55, 0.7, 0.85, 1]), shape.at, shape.trend + shape.warm_up
    )
    first, second, third = np.diff(smooth)
    return bool(third < 0.75 * second and third < 0.55 * first)


def _ramp(shape: Shape, resolution: float) -> tuple[float, float] | None:
    """The growth and the onset of a slope that lasts to the end."""
    end = float(shape.at[-1])
    recent = min(PAUSED_BY, end - SHORTEST_LEAK)
    knots = [float(shape.at[0]), *shape.bends]
    rate = shape.trend_between(recent, end) / (end - recent)
    if rate <= 0:
        return None
    # Back through the bends, for as long as the slope is of the same order.
    onset = max(knot for knot in [0.0, *knots] if knot <= max(recent, 0))
    if shape.trend_between(onset, recent) <= 0.2 * rate * (recent - onset):
        onset = min((knot for knot in knots if knot > recent), default=recent)
    for knot in reversed([knot for knot in knots if knot < onset]):
        slope = shape.trend_between(knot, onset) / (onset - knot)
        if not 0.3 * rate < slope < 3 * rate:
            break
        onset = knot
    if onset >= end or onset > 1 - SHORTEST_LEAK:
        return None
    amount = shape.trend_between(onset, end)
    # Several steps on the slope are part of the leak. One alone is an event of its own.
    steps = [step.height for step in shape.steps if step.at > onset and step.height > 0]
    amount += sum(steps) - max(steps, default=0) if len(steps) < MIN_STAIRS else sum(steps)
    # A fall takes back what the slope added.
    amount += sum(step.height for step in shape.steps if step.at > onset and step.height < 0)
    # The floor is last seen at a trough, and the leak went on after it.
    rate = amount / (end - onset)
    if onset <= knots[0]:
        onset = 0.0
    amount = rate * (1 - onset)
    return (amount, onset) if amount >= resolution else None


def _stairs(shape: Shape, resolution: float) -> tuple[float, float] | None:
    """The growth and the onset of steps that keep coming."""
    rises = np.diff(shape.fitted - shape.warm_up)
    late = [step.height for step in shape.steps if step.at > 0.5 and step.height > 0]
    if not late:
        return None
    typical = float(np.median(late))
    stairs = [step for step in shape.steps if step.height > typical / 4]
    if len(stairs) < 2 or rises.sum() <= 0:
        return None
    times = [step.at for step in stairs]
    amount = sum(step.height for step in stairs)
    if len(stairs) < MIN_STAIRS and (times[0] < 0.5 or times[-1] < STEPPED_BY):
        return None
    overdue = 1 - times[-1] > max(1.3 * float(np.diff(times).max()), 1 - STEPPED_BY)
    if overdue or times[-1] < 0.6 or amount < resolution or sum(late) < resolution / 2:
        return None
    tread = (times[-1] - times[0]) / (len(stairs) - 1)
    return amount / len(stairs) / tread * (1 - times[0]), times[0]
