"""Eight clients that send random commands, valid and not, and check every answer."""

import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from tensorsoak import Policy
from tensorsoak.faults.catalog import FAULTS
from tensorsoak_loadgen.target.client import Json

CLIENTS = 8
MAX_REQUESTS_EACH = 100_000
HANG_SECONDS = 20
READS = ("/v1/status", "/v1/handles", "/v1/events", "/v1/faults", "/metrics", "/readyz")
NONSENSE: tuple[object, ...] = (
    None,
    True,
    -1,
    0,
    2**63,
    1e308,
    float("nan"),
    "",
    "x" * 999,
    "\ud800",
    [],
    {"a": {}},
)
FAULT_BODY = {"variant": ("broken", "fixed"), "every_steps": (1, 7)}
WRITES: dict[str, dict[str, tuple[object, ...]]] = {
    "POST /v1/counter": {"next_id": (-5, 0, 100), "ids_left": (0, 13), "seconds_left": (0.1, 9)},
    "POST /v1/counter/fast-forward": {"ids": (1, 10**5, 2**40)},
    "DELETE /v1/counter/fast-forward": {},
    "PATCH /v1/trainer": {
        "rate": (1, 20_000, "max"),
        "paused": (True, False),
        "policy": (*Policy,),
    },
    "POST /v1/reset": {"policy": (*Policy,), "seed": (1, 2), "start_id": (-9,), "id_bits": (8, 14)},
    "PUT /v1/faults/{}": FAULT_BODY,
    "DELETE /v1/faults/{}": {},
}


def storm(url: str, seconds: float) -> tuple[Counter[int], list[str]]:
    """How often each status came, and what was wrong."""
    deadline = time.monotonic() + seconds
    with ThreadPoolExecutor(CLIENTS) as pool:
        results = list(pool.map(lambda seed: _client(url, seed, deadline), range(CLIENTS)))
    return sum((r[0] for r in results), Counter[int]()), [c for r in results for c in r[1]]


def _client(url: str, seed: int, deadline: float) -> tuple[Counter[int], list[str]]:
    dice, statuses, complaints, handles = random.Random(seed), Counter[int](), [], 0
    with httpx.Client(base_url=url, timeout=HANG_SECONDS, trust_env=False) as client:
        while time.monotonic() < deadline and statuses.total() < MAX_REQUESTS_EACH:
            method, path, body = _random_request(dice)
            try:
                answer = client.request(method, path, content=body)
            except httpx.HTTPError as error:
                complaints.append(f"{method} {path} {body}: {error!r}")
                continue
            statuses[answer.status_code] += 1
            if answer.status_code >= 500 and path != "/readyz":
                complaints.append(f"{method} {path} {body}: {answer.status_code}")
            elif answer.is_success and path in ("/v1/status", "/v1/trainer", "/v1/reset"):
                if not _status_holds(status := answer.json(), handles):
                    complaints.append(f"inconsistent: {status}")
                handles = status["handles_allocated"]
            elif answer.is_success and path == "/v1/handles" and not _census_holds(answer.json()):
                complaints.append(f"inconsistent: {answer.text}")
    return statuses, complaints


def _random_request(dice: random.Random) -> tuple[str, str, str | None]:
    if dice.random() < 0.6:
        return "GET", dice.choice(READS), None
    line, fields = dice.choice(list(WRITES.items()))
    method, path = line.format(dice.choice([*FAULTS, "nope"])).split()
    keys = dice.sample(list(fields), min(len(fields), dice.choice([0, 1, 1, 1, 2])))
    body = json.dumps(
        {k: dice.choice(NONSENSE if dice.random() < 0.2 else fields[k]) for k in keys}
    )
    return method, path, body[: dice.randrange(len(body))] if dice.random() < 0.05 else body


def _status_holds(status: Json, earlier_handles: int) -> bool:
    failure = status["failure"]
    if status["policy"] == "pool":
        counter_holds = status["next_id"] is status["ids_until_wrap"] is None
    else:
        bits = 64 if status["policy"] == "wide" else status["id_bits"]
        counter_holds = status["next_id"] + status["ids_until_wrap"] == 2 ** (bits - 1)
    return (
        counter_holds
        and (status["state"] == "failed") == bool(failure)
        and not (failure and failure["kind"] == "internal")
        and status["live"] >= status["native"] >= 0
        and (status["policy"] not in ("pool", "wide") or status["live"] == status["native"])
        and status["native_bytes"] + status["host_bytes"] <= status["memory_limit_bytes"]
        and status["handles_allocated"] >= earlier_handles
    )


def _census_holds(census: Json) -> bool:
    lists = (
        [*census["ranges"], census["ranges_omitted"]],
        [*census["sites"], census["sites_omitted"]],
        census["ages"],
    )
    return all(sum(row["entries"] for row in rows) == census["table"]["entries"] for rows in lists)
