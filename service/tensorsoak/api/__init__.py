"""The HTTP control plane and the metrics."""
