"""Does it leak? The judge knows nothing of the simulator, so it can judge any service."""

from tensorsoak_judge.probes.watch import watch as watch
