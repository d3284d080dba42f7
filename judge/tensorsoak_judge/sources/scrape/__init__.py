"""Samples a /metrics page."""
