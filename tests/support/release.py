"""What release 0.1.0 (commit 59d6d11) wrote and answered. Never regenerate it with later code."""

import json

from support.processes import ROOT

STORED = ROOT / "tests" / "release" / "stored"


def stored_json(name):
    return json.loads((STORED / name).read_text())


def fields(value, path=""):
    """Each field's path, such as `.series[].onset`, with the JSON types seen there."""
    if isinstance(value, dict):
        children = [(f"{path}.{key}", child) for key, child in value.items()]
    else:
        children = [(f"{path}[]", child) for child in value] if isinstance(value, list) else []
    found = {(path, "present")}
    if value is not None:
        found.add((path, "number" if type(value) in (int, float) else type(value).__name__))
    return found.union(*(fields(child, child_path) for child_path, child in children))


def lost_fields(released, present):
    """The fields that are gone, or have another type. New fields are allowed."""
    return sorted(fields(released) - fields(present))
