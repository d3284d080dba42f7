"""Starts and controls a service or a Node program, and performs actions on it."""
