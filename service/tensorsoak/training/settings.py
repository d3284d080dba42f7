"""What decides a run. With equal settings a failure comes at the same step, whatever the rate."""

from dataclasses import dataclass

from tensorsoak.runtime.policy import MAX_ID_BITS, Policy

MIN_RATE = 1
MAX_RATE = 10**9
MAX_SEED = 2**63 - 1
MIN_MEMORY_LIMIT = 2**20  # the agent alone peaks at about half of this


@dataclass(frozen=True)
class Settings:
    policy: Policy = Policy.LEGACY
    rate: float | None = 20_000
    """Handles a second, or None for flat out."""
    seed: int = 0
    start_id: int | None = None
    id_bits: int = MAX_ID_BITS
    memory_limit: int = 2**30
