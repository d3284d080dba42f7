"""Reads a file: its format, then its clock, keys and numbers."""
