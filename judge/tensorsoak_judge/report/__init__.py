"""Verdicts for people and for machines: text, JSON, and a page that opens offline."""
