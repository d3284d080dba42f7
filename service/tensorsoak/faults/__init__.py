"""Failures that can be armed, one module each, with the cure beside it."""
