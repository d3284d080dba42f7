"""Runs scenarios on a target, and scores each verdict against what was expected."""
