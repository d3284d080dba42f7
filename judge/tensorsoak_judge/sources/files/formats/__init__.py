"""A module for each form of file. Each knows its own marks."""
