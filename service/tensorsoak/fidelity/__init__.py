"""Holds the runtime against what real tfjs-node does."""
