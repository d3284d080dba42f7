"""Whether the counter is about to hand out an ID that is still in the table."""

from tensorsoak.runtime.backend import Backend
from tensorsoak.training.words import counted

HORIZON_SECONDS = 3600
MIN_HORIZON_IDS = 10**6  # for a rate that is very low, or not yet measured
MAX_HORIZON_IDS = 2**30  # a jump to the wrap is 2^31 IDs from the weights, and is no mistake


def collision_warning(backend: Backend, rate: float) -> str | None:
    horizon = min(max(round(rate * HORIZON_SECONDS), MIN_HORIZON_IDS), MAX_HORIZON_IDS)
    if not (ahead := backend.next_collision(horizon)):
        return None
    holder = "a live tensor" if ahead.owned else "a leaked tensor"
    distance = f"{counted(ahead.ids_before, 'ID')} ahead"
    if rate:
        distance += f", about {ahead.ids_before / rate:,.1f} s"
    return (
        f"ID {ahead.id} belongs to {holder} and is {distance if ahead.ids_before else 'next'}:"
        f" {backend.counter.policy} will hand it out again, which can fail the run."
    )
