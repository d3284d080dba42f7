"""Would these alerts have caught it? A short real run, projected, under Prometheus's own engine."""
