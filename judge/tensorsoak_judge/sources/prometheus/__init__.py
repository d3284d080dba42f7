"""Reads the past from a Prometheus server."""
