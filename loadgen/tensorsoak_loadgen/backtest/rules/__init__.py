"""Reads rules, and has Prometheus's own engine evaluate them."""
