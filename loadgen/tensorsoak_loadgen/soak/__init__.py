"""Scenarios, and the runner that rehearses one and holds the verdict against it."""
