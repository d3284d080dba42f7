"""Guesses what a series measures, and whose it is, from its name and values."""
