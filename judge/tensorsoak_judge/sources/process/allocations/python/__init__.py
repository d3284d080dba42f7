"""This folder goes on the traced program's PYTHONPATH."""
