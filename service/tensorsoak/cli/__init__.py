"""Thin commands. Each imports its work late, so that none pays for the others."""
