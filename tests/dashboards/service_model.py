"""What the service exports over time, by arithmetic. Rates are those of the real one."""

from dataclasses import dataclass, replace

MB = 10**6
HALF = 2**31
LEAKED_HANDLE_BYTES = 950

# Gains a second.
DROPPED = {"logical": 720, "native": 720, "native_bytes": 6 * MB}
OWNERLESS = {"native": 700, "native_bytes": 3 * MB}
FUNCTION_CACHE = {"native_bytes": 3 * MB}
MODEL_RELOAD = {"host_bytes": 2.6 * MB}


@dataclass
class Model:
    policy: str = "legacy"
    state: str = "running"
    rate: float = 20_000
    next_id: float = 17
    logical: float = 17
    native: float = 17
    orphans: int = 0
    native_bytes: float = 190_000
    host_bytes: float = 0
    base_bytes: float = 70 * MB
    limit: float = 2**30
    gains: dict | None = None
    sawtooth_seconds: float = 0
    stalled: bool = False
    up: bool = True
    # These outlive a reset.
    started: float = -3600
    handles: float = 0
    kernel: int = 0
    out_of_memory: int = 0

    def after(self, seconds):
        if self.state != "running" or self.stalled:
            return self
        made = self.rate * seconds
        gains = {name: gain * seconds for name, gain in (self.gains or {}).items()}
        if self.policy == "legacy":
            leaked = made if self.next_id < 0 else max(0, self.next_id + made - HALF)
            gains["native"] = gains.get("native", 0) + leaked
            gains["native_bytes"] = gains.get("native_bytes", 0) + leaked * LEAKED_HANDLE_BYTES
        later = replace(self, **{name: getattr(self, name) + gain for name, gain in gains.items()})
        later.handles += made
        later.next_id = (self.next_id + made + HALF) % (2 * HALF) - HALF
        if later.native_bytes + later.host_bytes > self.limit:
            later.state, later.out_of_memory = "failed", self.out_of_memory + 1
            later.native_bytes = max(self.native_bytes, self.limit - later.host_bytes)
        return later

    def samples(self, now):
        """By metric name and extra labels."""
        if not self.up:
            return {("up", ""): 0}
        tooth = self.sawtooth_seconds and now % self.sawtooth_seconds / self.sawtooth_seconds
        native, native_bytes = self.native + 1600 * tooth, self.native_bytes + 13 * MB * tooth
        gauges = {
            "logical_tensors": self.logical + 1600 * tooth,
            "native_tensors": native,
            "live_tensors": native + self.orphans,
            "native_bytes": native_bytes,
            "host_bytes": self.host_bytes,
            "memory_limit_bytes": self.limit,
            "handles_allocated_total": self.handles,
            "steps_total": self.handles // 5,
            "episode_return": 480,
        }
        if self.policy != "pool":
            gauges |= {"next_id": self.next_id, "ids_until_wrap": HALF - self.next_id}
        resident = self.base_bytes + 1.1 * native_bytes + self.host_bytes
        return {
            ("up", ""): 1,
            ("process_start_time_seconds", ""): self.started,
            ("process_resident_memory_bytes", ""): resident,
            ("tensorsoak_info", f'policy="{self.policy}",version="1"'): 1,
            ("tensorsoak_errors_total", 'kind="kernel"'): self.kernel,
            ("tensorsoak_errors_total", 'kind="out_of_memory"'): self.out_of_memory,
            **{
                ("tensorsoak_state", f'state="{state}"'): int(state == self.state)
                for state in ("running", "paused", "failed")
            },
            **{(f"tensorsoak_{name}", ""): value for name, value in gauges.items()},
        }


def change(**fields):
    return lambda model, now: replace(model, **fields)


def wrap_in(seconds, **fields):
    return change(next_id=HALF - seconds * Model.rate, **fields)


def collide():
    return change(policy="workaround", state="failed", orphans=3, kernel=1)


def reset(**fields):
    """It leaves the process 10 MB larger."""
    lasting = ("started", "handles", "kernel", "out_of_memory")
    return lambda model, now: Model(
        base_bytes=80 * MB, **{name: getattr(model, name) for name in lasting}, **fields
    )


def restart(**fields):
    return lambda model, now: Model(started=now, **fields)


def scrapes(script, seconds, every=1, lossy=False):
    """One scrape for each `every` seconds. `script` has a change for some of those times."""
    assert all(time % every == 0 for time in script)
    model, taken = Model(), []
    for index, now in enumerate(range(0, seconds + 1, every)):
        if now in script:
            model = script[now](model, now)
        taken.append({("up", ""): 0} if lossy and index % 4 == 3 else model.samples(now))
        model = model.after(every)
    return taken
