"""Tensors, scopes, ops and errors. The only importer of the C module."""
