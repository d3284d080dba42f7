"""A small torch loop for where.py: where_loop.py WARM_UP_SECONDS SECONDS [MEMRAY_PORT]"""

import sys
import time
from contextlib import ExitStack

import torch  # type: ignore[import-not-found]

torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(64, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1))
optimizer = torch.optim.Adam(model.parameters())


def seconds_per_step(seconds: float) -> float:
    end, before, steps = time.monotonic() + seconds, time.process_time(), 0
    while time.monotonic() < end:
        optimizer.zero_grad()
        model(torch.randn(64, 64)).pow(2).mean().backward()
        optimizer.step()
        steps += 1
    return (time.process_time() - before) / steps


with ExitStack() as stack:
    if sys.argv[3:]:
        import memray

        destination = memray.SocketDestination(int(sys.argv[3]))
        stack.enter_context(memray.Tracker(destination=destination, trace_python_allocators=True))
    seconds_per_step(float(sys.argv[1]))
    print("start", flush=True)
    print("end", seconds_per_step(float(sys.argv[2])), flush=True)
    time.sleep(1)  # while the watcher's CPU time is read
