"""A module for each file format. reader.py lists them, in the order that they are tried."""
