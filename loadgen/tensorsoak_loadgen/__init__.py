"""Soak runs and leak verdicts. It imports nothing of the service, so it can judge any."""
