"""Samples a process, or a whole process tree, through /proc."""
