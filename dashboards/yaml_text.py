"""YAML that people can read, and in which a user's text stays text."""

import re
import sys

import yaml


class _Dumper(yaml.SafeDumper):
    pass


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    # Go reads more bare words as numbers and booleans than PyYAML does, such as 1e3 and y.
    is_word = re.fullmatch(r"[A-Za-z][\w:./-]+|\d+[smh]", text)
    style = "|" if "\n" in text else None if is_word else "'"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def as_yaml(document: object) -> str:
    return yaml.dump(
        document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )
