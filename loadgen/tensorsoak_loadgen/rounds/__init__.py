"""Scenarios in turn for days: their schedule, their files, and the summary."""
