"""Probes sample what is alive."""
